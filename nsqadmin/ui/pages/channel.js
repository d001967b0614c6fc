/** @import {Channel, Topic} from "../lib/types.js" */
import { Charts } from "../components/chart.js";
import { channelColumns, column, keyOf, latencyColumns } from "../components/columns.js";
import { Consumers } from "../components/consumers.js";
import { QueueGraphs } from "../components/graphs.js";
import { Table } from "../components/table.js";
import { Card, Tile } from "../components/widgets.js";
import { count, nanos, plural, rate } from "../lib/format.js";
import { historyOf } from "../lib/history.js";
import { html } from "../lib/html.js";
import { QueuePage } from "./queue.js";

const RATES = [["In", "in"], ["Out", "out"], ["Requeued", "requeues"], ["Timed out", "timeouts"]];

/** @param {{topic: string, channel: string}} props */
export const ChannelPage = ({ topic, channel }) =>
  html`<${QueuePage} scope=${{ topic, channel }} pick=${(/** @type {Topic} */ t) => t.channels[0]} tiles=${tiles} overview=${overview} />`;

/** @param {Channel} channel */
function tiles(channel) {
  const series = historyOf(channel);
  const dead = channel.dead_count ? html`<a href="?tab=messages&state=dead">See them</a>` : "out of attempts";
  return html`
    <${Tile} label="Waiting" value=${count(channel.depth)} note=${channel.oldest_message_age ? `oldest held: ${nanos(channel.oldest_message_age)}` : "for a consumer"} />
    <${Tile} label="In flight" value=${count(channel.in_flight_count)} note="to ${plural(channel.client_count, "consumer")}" />
    <${Tile} label="Deferred" value=${count(channel.deferred_count)} note="for later" />
    <${Tile} label="Dead" value=${count(channel.dead_count)} level=${channel.dead_count ? "warn" : ""} note=${dead} />
    <${Tile} label="In" value=${rate(series.rate("in"))} note="from the topic" />
    <${Tile} label="Out" value=${rate(series.rate("out"))} note="finished" />
  `;
}

/** @param {Channel} channel */
function locality({ delivery_msg_count: all = 0, zone_local_msg_count: zone = 0, region_local_msg_count: region = 0, global_msg_count: global = 0 }) {
  /** @param {number} n */
  const share = (n) => `${Math.round((100 * n) / all)}%`;
  return all > 0 && html`<span class="faint">Delivered in zone ${share(zone)}, in region ${share(region)}, globally ${share(global)}</span>`;
}

/** @param {Channel} channel */
const overview = (channel) => html`
  <${Charts} series=${historyOf(channel)} rates=${RATES} />
  <${Card} title="Nodes" tools=${locality(channel)}>
    <${Table} label="Nodes" columns=${[column.node, ...channelColumns, ...latencyColumns(channel)]} rows=${channel.nodes} rowKey=${keyOf} total=${channel} />
  <//>
  <${Consumers} channels=${[channel]} by="node" />
  <${QueueGraphs} queue=${channel} />
`;
