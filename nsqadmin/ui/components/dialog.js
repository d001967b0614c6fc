// Dialogs and toasts. They live outside the page, so that no refresh can close one.
/** @import {Children, Reply} from "../lib/types.js" */
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { explain } from "../lib/api.js";
import { html } from "../lib/html.js";
import { reload } from "../lib/poll.js";
import { Store } from "../lib/store.js";
import { Notice, withFields } from "./widgets.js";

const TOAST_MS = 6000;

/** @typedef {{id: number, content: Children}} Overlay */
const dialogs = new Store(/** @type {Overlay[]} */ ([]));
const toasts = new Store(/** @type {Overlay[]} */ ([]));
let lastID = 0;

/**
 * @param {Store<Overlay[]>} list
 * @param {(remove: () => void) => Children} render
 */
function overlay(list, render) {
  const id = ++lastID;
  const remove = () => list.set(list.value.filter((item) => item.id !== id));
  list.set([...list.value, { id, content: render(remove) }]);
  return remove;
}

export const Overlays = () => html`
  ${dialogs.use().map(({ id, content }) => html`<div key=${id}>${content}</div>`)}
  <div class="toasts" aria-live="polite">${toasts.use().map(({ id, content }) => html`<div key=${id}>${content}</div>`)}</div>
`;

/** @param {(close: () => void) => Children} render returns a Dialog */
export const openDialog = (render) => overlay(dialogs, render);

/**
 * Reports an action that succeeded, and shows its effect. A warning stays until it is dismissed.
 * @param {string} text
 * @param {Reply} reply
 */
export function done(text, { message }) {
  const remove = toast(message ? "warn" : "good", message ? `${text}, but not everywhere. ${message}` : `${text}.`);
  if (!message) setTimeout(remove, TOAST_MS);
  reload();
}

/** @param {unknown} error */
export const failed = (error) => toast("bad", explain(error));

/**
 * @param {string} level
 * @param {string} text
 */
const toast = (level, text) =>
  overlay(toasts, (remove) => {
    const dismiss = html`<button type="button" class="button quiet" aria-label="Dismiss" onClick=${remove}>×</button>`;
    return html`<${Notice} level=${level} action=${dismiss}><span class="lines">${text}</span><//>`;
  });

/**
 * A modal form. It closes when submit succeeds, and shows the error when it does not.
 * What has been submitted cannot be called off: it goes on if the form is closed.
 * @param {{
 *   title: string, verb: string, danger?: boolean, waiting?: boolean, children: Children,
 *   submit: (fields: Record<string, string>) => unknown, close: () => void,
 * }} props
 */
export function Dialog({ title, verb, danger, waiting, submit, close, children }) {
  const element = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const [{ busy, error }, setState] = useState({ busy: false, error: "" });
  const titleID = useId();
  useLayoutEffect(() => element.current?.showModal(), []);

  /** @param {Record<string, string>} fields */
  const run = async (fields) => {
    setState({ busy: true, error: "" });
    try {
      await submit(fields);
      element.current?.close();
    } catch (cause) {
      if (element.current?.open) setState({ busy: false, error: explain(cause) });
      else failed(cause);
    }
  };
  return html`
    <dialog ref=${element} onClose=${close} aria-labelledby=${titleID}>
      <form onSubmit=${withFields(run)}>
        <h2 id=${titleID}>${title}</h2>
        ${children}
        ${error && html`<${Notice} level="bad"><span class="lines">${error}</span><//>`}
        <footer>
          <button type="button" class="button" onClick=${() => element.current?.close()}>${busy ? "Close" : "Cancel"}</button>
          <button type="submit" class="button ${danger ? "destroy" : "primary"}" disabled=${busy || waiting}>${verb}</button>
        </footer>
      </form>
    </dialog>
  `;
}
