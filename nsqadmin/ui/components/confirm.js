// Questions that come before an action, with what it will destroy.
/** @import {Channel, Children, Overview, Scope, Topic} from "../lib/types.js" */
/** @import {Polled} from "../lib/poll.js" */
import { request } from "../lib/api.js";
import { count, plural, some, sum } from "../lib/format.js";
import { isUp } from "../lib/history.js";
import { html } from "../lib/html.js";
import { usePoll } from "../lib/poll.js";
import { Dialog, openDialog } from "./dialog.js";
import { Notice } from "./widgets.js";

/** @typedef {Record<string, number>} Loss numbers of messages, by a word for their state */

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

/** @param {NonNullable<Question["destroys"]> & {dialog: object, text: Children}} props */
function Destructive({ scope, loss, dialog, text }) {
  /** @type {Polled<Overview>} */
  const { data, error } = usePoll((signal) => request("GET", "/overview", { query: scope, signal }));
  const parts = Object.entries(data ? loss(data.topics) : {}).filter(([, n]) => n > 0);
  const total = sum(parts, ([, n]) => n);
  const silent = data?.nodes.filter((node) => !isUp(node)).map((node) => node.name) ?? [];
  return html`
    <${Dialog} ...${dialog} danger waiting=${!data && !error}>
      <p>${text}</p>
      <${Notice} level=${total || error ? "bad" : "info"}>
        ${error && `The messages cannot be counted: ${error}`}
        ${!error && !data && "Counting messages…"}
        ${!error && data && html`
          <strong>${total ? `This destroys ${plural(total, "message")}` : "This destroys no messages"}</strong>
          ${total > 0 && `: ${parts.map(([state, n]) => `${count(n)} ${state}`).join(", ")}`}.
          ${silent.length > 0 && ` That leaves out ${some(silent)}, which cannot be asked.`}
        `}
      <//>
    <//>
  `;
}

/** @param {Topic[]} topics */
export const channelsOf = (topics) => topics.flatMap((topic) => topic.channels);

/** @param {Channel[]} channels */
export const channelLoss = (channels) => ({
  waiting: sum(channels, (c) => c.depth),
  "in flight": sum(channels, (c) => c.in_flight_count),
  deferred: sum(channels, (c) => c.deferred_count),
  dead: sum(channels, (c) => c.dead_count),
});

/** @param {Topic[]} topics */
export const backlogLoss = (topics) => ({ "in the topic's own backlog": sum(topics, (t) => t.depth) });

/** @param {Topic[]} topics */
export const topicLoss = (topics) => ({ ...backlogLoss(topics), ...channelLoss(channelsOf(topics)) });
