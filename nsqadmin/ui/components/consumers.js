/** @import {Channel, Consumer} from "../lib/types.js" */
/** @import {Column} from "./table.js" */
import { placeOf, scopeOf } from "../lib/cluster.js";
import { nanos } from "../lib/format.js";
import { html } from "../lib/html.js";
import { hrefOf } from "../lib/router.js";
import { Table, figure } from "./table.js";
import { Badge, Card, Empty } from "./widgets.js";

/** @typedef {Consumer & {channel: Channel}} Row */

/** @param {{consumer: Consumer}} props */
function Features({ consumer: c }) {
  const identity = c.auth_identity || "authenticated";
  const place = placeOf(c);
  // The URL comes from an auth server: any other scheme could run a script.
  const linked = /^https?:\/\//i.test(c.auth_identity_url);
  return html`
    <span class="badges">
      ${c.sample_rate > 0 && html`<${Badge} level="warn">Samples ${c.sample_rate}%<//>`}
      ${c.tls && html`<${Badge} title="${c.tls_version} ${c.tls_cipher_suite}">TLS<//>`}
      ${c.deflate && html`<${Badge}>deflate<//>`}
      ${c.snappy && html`<${Badge}>snappy<//>`}
      ${c.authed &&
      html`<${Badge} level="info" title=${c.auth_identity_url}>
        ${linked ? html`<a href=${c.auth_identity_url} target="_blank" rel="noreferrer">${identity}</a>` : identity}
      <//>`}
      ${place && html`<${Badge} title="Region and zone">${place}<//>`}
    </span>
  `;
}

/** @type {Column<Row>} */
const nodeColumn = { label: "Node", kind: "wide", order: (c) => c.node, cell: (c) => html`<a href=${hrefOf({ node: c.node })}>${c.node}</a>` };

/** @type {Column<Row>} */
const channelColumn = {
  label: "Channel",
  kind: "wide",
  order: ({ channel }) => `${channel.topic_name} ${channel.channel_name}`,
  cell: ({ channel }) => html`<a href=${hrefOf(scopeOf(channel))}>${channel.topic_name} / ${channel.channel_name}</a>`,
};

/** @param {{channels: Channel[], by: "node" | "channel"}} props `by` is what tells the rows apart */
export function Consumers({ channels, by }) {
  const rows = channels.flatMap((channel) => channel.clients?.map((client) => ({ ...client, channel })) ?? []);
  /** @type {Column<Row>[]} */
  const columns = [
    {
      label: "Consumer",
      kind: "name",
      order: (c) => c.hostname,
      cell: (c) => html`
        <bdi title=${c.remote_address}>${c.hostname}:${c.remote_address.split(":").at(-1)}</bdi> <${Features} consumer=${c} />
        <small class="line"><bdi>${c.client_id}</bdi>${c.user_agent && html` · <bdi>${c.user_agent}</bdi>`}</small>
      `,
    },
    by === "node" ? nodeColumn : channelColumn,
    figure("In flight", (c) => c.in_flight_count),
    figure("Ready", (c) => c.ready_count, { hint: "How many it will take at once" }),
    figure("Finished", (c) => c.finish_count),
    figure("Requeued", (c) => c.requeue_count),
    figure("Timed out", (c) => c.timeout_count, { minor: true }),
    figure("Messages", (c) => c.message_count, { minor: true }),
    figure("Connected", (c) => c.connected, { format: nanos }),
  ];
  return html`
    <${Card} title="Consumers">
      ${rows.length
        ? html`<${Table} label="Consumers" columns=${columns} rows=${rows} rowKey=${(/** @type {Row} */ c) => `${c.node} ${c.remote_address} ${c.client_id}`} />`
        : html`<${Empty} title="No consumer is connected">Messages wait until one subscribes.<//>`}
    <//>
  `;
}
