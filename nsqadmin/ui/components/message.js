// One message in the browser: a line that opens to show its body.
/** @import {Children, Message, MessagePage, Scope} from "../lib/types.js" */
import { useMemo, useState } from "preact/hooks";
import { asHex, asJSON, asText, decodeBase64, isBinary } from "../lib/body.js";
import { bytes, duration, plural, since } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Action } from "./actions.js";
import { confirm } from "./confirm.js";
import { done, failed } from "./dialog.js";
import { guarded } from "./secret.js";
import { Choice } from "./widgets.js";

const PREVIEW_LENGTH = 300;

/** @param {number} ns */
const dateOf = (ns) => new Date(ns / 1e6).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });

/** @param {{body: Uint8Array, children: Children}} props */
function Body({ body, children }) {
  const text = useMemo(() => asText(body), [body]);
  const json = useMemo(() => asJSON(text), [text]);
  const [chosen, choose] = useState("");
  const view = chosen || (json ? "json" : isBinary(text) ? "hex" : "text");
  const shown = useMemo(() => (view === "hex" ? asHex(body) : view === "json" ? json : text), [body, view]);
  const options = [["text", "Text"], ...(json ? [["json", "JSON"]] : []), ["hex", "Hex"]];
  return html`
    <div class="tools"><${Choice} label="Show the body as" options=${options} value=${view} onChange=${choose} />${children}</div>
    <pre class=${view} tabindex="0">${shown}</pre>
  `;
}

/** @param {{message: Message, scope: Scope, onGone: () => void}} props */
export function MessageRow({ message, scope, onGone }) {
  const { id, node, state, size } = message;
  const [body, setBody] = useState(() => decodeBase64(message.body));
  const [open, setOpen] = useState(false);
  const preview = useMemo(() => asText(body.subarray(0, PREVIEW_LENGTH)), []);
  const query = { ...scope, node, id };

  const loadWhole = async () => {
    /** @type {MessagePage} */
    const { messages } = await guarded("GET", "/messages", { query: { ...query, state: scope.channel && state } });
    if (!messages.length) throw new Error(`Message ${id} is no longer ${state.replace("_", " ")}.`);
    setBody(decodeBase64(messages[0].body));
  };
  /**
   * @param {string} action
   * @param {string} past
   */
  const act = async (action, past) => {
    done(`${past} message ${id}`, await guarded("POST", `/message/${action}`, { query }));
    onGone();
  };
  const remove = () =>
    confirm({
      title: `Delete message ${id}?`,
      verb: "Delete",
      danger: true,
      text: html`<strong>This destroys 1 message</strong> in channel ${scope.channel} on ${node}. Other channels keep their copies.`,
      run: () => act("delete", "Deleted"),
    });

  const facts = {
    Node: node,
    Published: dateOf(message.timestamp),
    Due: message.due && `${dateOf(message.due)}, in ${duration(Math.max(0, message.due / 1e9 - Date.now() / 1000))}`,
    "Held by": message.client,
  };
  return html`
    <details class="message" onToggle=${(/** @type {{currentTarget: HTMLDetailsElement}} */ event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code class="id">${id}</code>
        ${isBinary(preview) ? html`<span class="preview faint">Binary data</span>` : html`<code class="preview">${preview}</code>`}
        <span class="facts"><span>${plural(message.attempts, "attempt")}</span><span>${bytes(size)}</span><span>${since(message.timestamp / 1e9)} ago</span></span>
      </summary>
      ${open &&
      html`<div class="opened">
        <dl>${Object.entries(facts).map(([name, value]) => value ? html`<div><dt>${name}</dt><dd>${value}</dd></div>` : null)}</dl>
        <${Body} body=${body}>
          ${body.length < size && html`<button type="button" class="button" onClick=${() => loadWhole().catch(failed)}>Load all ${bytes(size)}</button>`}
          <span class="spacer"></span>
          ${["dead", "deferred"].includes(state) && html`<${Action} onClick=${() => act("retry", "Retried").catch(failed)}>Retry now<//>`}
          ${scope.channel && html`<${Action} kind="danger" onClick=${remove}>Delete message<//>`}
        <//>
      </div>`}
    </details>
  `;
}
