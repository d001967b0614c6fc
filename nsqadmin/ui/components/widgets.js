// Small pieces that every page uses.
/** @import {Children, Reply} from "../lib/types.js" */
/** @import {Trouble} from "../lib/trouble.js" */
/** @import {Polled} from "../lib/poll.js" */
import { useEffect } from "preact/hooks";
import { html } from "../lib/html.js";
import { address } from "../lib/router.js";

/** @param {{level?: string, title?: string, children: Children}} props */
export const Badge = ({ level = "", title, children }) => html`<span class="badge ${level}" title=${title}>${children}</span>`;

/** @param {{troubles: Trouble[]}} props */
export const Status = ({ troubles }) => html`
  <span class="badges">
    ${troubles.length ? troubles.map(({ level, text }) => html`<${Badge} level=${level}>${text}<//>`) : html`<span class="ok">OK</span>`}
  </span>
`;

/** @param {{level?: string, action?: Children, children: Children}} props */
export const Notice = ({ level = "info", action, children }) => html`
  <div class="notice ${level}" role=${level === "bad" ? "alert" : "status"}>
    <div>${children}</div>
    ${action}
  </div>
`;

/** @param {{message?: string}} props the `message` of a successful reply */
export const Warning = ({ message }) => message && html`<${Notice} level="warn"><span class="lines">${message.replace(/^WARNING: /, "")}</span><//>`;

/** @param {{title: string, children?: Children}} props */
export const Empty = ({ title, children }) => html`
  <div class="empty">
    <strong>${title}</strong>
    ${children && html`<p>${children}</p>`}
  </div>
`;

export const Loading = () => html`<div class="empty loading" role="status">Loading…</div>`;

/**
 * Shows what was polled, with its loading state, error and warning.
 * @template {Reply} T
 * @param {{from: Polled<T>, children: (data: T) => Children}} props
 */
export const Loaded = ({ from: { data, error }, children }) => html`
  ${error &&
  html`<${Notice} level="bad">
    <strong>${data ? "These figures are out of date." : "Nothing could be loaded."}</strong> <span class="lines">${error}</span>
  <//>`}
  <${Warning} message=${data?.message} />
  ${data ? children(data) : !error && html`<${Loading} />`}
`;

/** @param {{title?: Children, tools?: Children, children: Children}} props */
export const Card = ({ title, tools, children }) => html`
  <section class="card">
    ${(title || tools) && html`<header>${title && html`<h2>${title}</h2>`}${tools && html`<div class="tools">${tools}</div>`}</header>`}
    ${children}
  </section>
`;

/** @param {{label: string, value: string, note?: Children, level?: string}} props */
export const Tile = ({ label, value, note, level = "" }) => html`
  <div class="tile ${level}">
    <dt>${label}</dt>
    <dd><strong>${value}</strong><span>${note}</span></dd>
  </div>
`;

/** @param {{title: string, trail?: [string, string][], status?: Children, children?: Children}} props */
export function Heading({ title, trail = [], status, children }) {
  useEffect(() => {
    document.title = `${title} · nsqadmin`;
  }, [title]);
  return html`
    <div class="heading">
      <div>
        ${trail.length > 0 && html`<nav class="trail" aria-label="Breadcrumb">${trail.map(([text, href]) => html`<a href=${href}>${text}</a>`)}</nav>`}
        <div class="title"><h1>${title}</h1>${status}</div>
      </div>
      <div class="tools">${children}</div>
    </div>
  `;
}

/**
 * Links to the views of a page, and the view that the address chooses.
 * @param {{views: Record<string, () => Children>}} props
 */
export function Tabs({ views }) {
  const { pathname, searchParams } = address.use();
  const names = Object.keys(views);
  const current = names.find((name) => name.toLowerCase() === searchParams.get("tab")) ?? names[0];
  const hrefs = names.map((name, i) => (i ? `${pathname}?tab=${name.toLowerCase()}` : pathname));
  return html`
    <nav class="tabs" aria-label="Views">
      ${names.map((name, i) => html`<a href=${hrefs[i]} aria-current=${name === current ? "page" : undefined}>${name}</a>`)}
    </nav>
    <div class="stack" key=${current}>${views[current]()}</div>
  `;
}

/** @param {{label: string, options: [string, Children][], value: string, onChange: (value: string) => void}} props */
export const Choice = ({ label, options, value, onChange }) => html`
  <div class="choice" role="group" aria-label=${label}>
    ${options.map(([option, text]) => html`<button type="button" aria-pressed=${option === value} onClick=${() => onChange(option)}>${text}</button>`)}
  </div>
`;

/** @param {{label: string, hint?: string, children: Children}} props */
export const Field = ({ label, hint, children }) => html`
  <label class="field"><span>${label}</span>${children}${hint && html`<small>${hint}</small>`}</label>
`;

/**
 * Adapts a function of an input's value to an event handler.
 * @param {(value: string) => void} set
 */
export const withValue = (set) => (/** @type {{currentTarget: HTMLInputElement}} */ event) => set(event.currentTarget.value);

/**
 * Adapts a function of a form's fields to a submit handler.
 * @param {(fields: Record<string, string>) => void} submit
 */
export const withFields = (submit) => (/** @type {SubmitEvent & {currentTarget: HTMLFormElement}} */ event) => {
  event.preventDefault();
  submit(Object.fromEntries([...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value)])));
};
