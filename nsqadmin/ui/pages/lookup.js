/** @import {Scope} from "../lib/types.js" */
/** @import {Column} from "../components/table.js" */
import { Action, Create, remove } from "../components/actions.js";
import { Table } from "../components/table.js";
import { Card, Empty, Heading, Loaded, Notice } from "../components/widgets.js";
import { request } from "../lib/api.js";
import { html } from "../lib/html.js";
import { usePoll } from "../lib/poll.js";
import { settings } from "../lib/settings.js";

const INTERVAL_MS = 10_000;

/** @type {Column<Scope>[]} */
const columns = [
  {
    label: "Topic / channel",
    kind: "name",
    cell: ({ topic, channel }) => (channel ? html`<span class="parent">${topic} /</span> ${channel}` : html`${topic} <span class="tag">topic</span>`),
  },
  { label: "", kind: "actions", cell: (scope) => html`<${Action} kind="small danger" onClick=${() => remove(scope)}>Delete<//>` },
];

/** @param {{topics: Record<string, string[] | null>}} data */
function inactive({ topics }) {
  const rows = Object.entries(topics).flatMap(([topic, channels]) => [{ topic }, ...(channels ?? []).map((channel) => ({ topic, channel }))]);
  return html`
    <${Card} title="Inactive topics" tools=${html`<span class="faint">Known to a lookupd, but on no node. A node that gets one creates its channels too.</span>`}>
      ${rows.length
        ? html`<${Table} label="Inactive topics" columns=${columns} rows=${rows} rowKey=${(/** @type {Scope} */ row) => `${row.topic} ${row.channel}`} />`
        : html`<${Empty} title="Every topic is on a node" />`}
    <//>
  `;
}

function Directory() {
  const polled = usePoll((signal) => request("GET", "/topics", { query: { inactive: true }, signal }), { interval: INTERVAL_MS });
  return html`
    <${Card} title="Lookupds"><ul class="list">${settings.lookupds.map((lookupd) => html`<li>${lookupd}</li>`)}</ul><//>
    <${Loaded} from=${polled}>${inactive}<//>
  `;
}

export const LookupPage = () => html`
  <${Heading} title="Lookup"><${Create}>New topic or channel<//><//>
  ${settings.lookupds.length
    ? html`<${Directory} />`
    : html`<${Notice}><strong>No lookupd is configured.</strong> nsqadmin asks the nodes named by --nsqd-http-address, and creates topics on all of them.<//>`}
`;
