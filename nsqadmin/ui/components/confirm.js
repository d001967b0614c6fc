// Questions that come before an action, with what it will destroy.
/** @import {Children, Scope, Topic} from "../lib/types.js" */
/** @import {Loss} from "../lib/loss.js" */
import { isUp } from "../lib/cluster.js";
import { count, plural, some, sum } from "../lib/format.js";
import { html } from "../lib/html.js";
import { useFreshOverview } from "../lib/poll.js";
import { Dialog, openDialog } from "./dialog.js";
import { Notice, Warning } from "./widgets.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} verb
 * @property {Children} text
 * @property {() => Promise<unknown>} run
 * @property {{scope: Scope, loss: (topics: Topic[]) => Loss}} [destroys] counted afresh while the dialog is open
 * @property {boolean} [danger]
 */

/** @param {Question} question */
export function confirm({ destroys, title, verb, text, run, danger }) {
  openDialog((close) => {
    const dialog = { title, verb, danger, submit: run, close };
    return destroys ? html`<${Destructive} ...${destroys} dialog=${dialog} text=${text} />` : html`<${Dialog} ...${dialog}><p>${text}</p><//>`;
  });
}

/**
 * @param {number} total
 * @param {boolean} partial a lookupd failed, and it may know of more nodes
 */
function verdict(total, partial) {
  if (total) return `This destroys ${partial ? "at least " : ""}${plural(total, "message")}`;
  return partial ? "This may destroy messages that could not be counted" : "This destroys no messages";
}

/** @param {NonNullable<Question["destroys"]> & {dialog: object, text: Children}} props */
function Destructive({ scope, loss, dialog, text }) {
  const { data, error } = useFreshOverview(scope);
  const parts = Object.entries(data ? loss(data.topics) : {}).filter(([, n]) => n > 0);
  const total = sum(parts, ([, n]) => n);
  const silent = data?.nodes.filter((node) => !isUp(node)).map((node) => node.name) ?? [];
  return html`
    <${Dialog} ...${dialog} danger waiting=${!data && !error}>
      <p>${text}</p>
      <${Notice} level=${total || error || data?.message ? "bad" : "info"}>
        ${error && `The messages cannot be counted: ${error}`}
        ${!error && !data && "Counting messages…"}
        ${!error && data && html`
          <strong>${verdict(total, Boolean(data.message))}</strong>
          ${total > 0 && `: ${parts.map(([state, n]) => `${count(n)} ${state}`).join(", ")}`}.
          ${silent.length > 0 && ` That leaves out ${some(silent)}, which cannot be asked.`}
        `}
      <//>
      <${Warning} message=${data?.message} />
    <//>
  `;
}
