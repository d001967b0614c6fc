/** @import {Topic} from "../lib/types.js" */
/** @import {Column} from "../components/table.js" */
import { Create, Tombstone } from "../components/actions.js";
import { Chart } from "../components/chart.js";
import { channelColumns, column, keyOf, latencyColumns } from "../components/columns.js";
import { QueueGraphs, graphColumns } from "../components/graphs.js";
import { Table, figure } from "../components/table.js";
import { Card, Empty, Tile } from "../components/widgets.js";
import { bytes, count, plural, rate, sum } from "../lib/format.js";
import { historyOf } from "../lib/history.js";
import { html } from "../lib/html.js";
import { QueuePage } from "./queue.js";

const CHART_CHANNELS = 4;

/** @param {{topic: string}} props */
export const TopicPage = ({ topic }) => html`<${QueuePage} scope=${{ topic }} pick=${(/** @type {Topic} */ t) => t} tiles=${tiles} overview=${overview} />`;

/** @param {Topic} topic */
const tiles = (topic) => html`
  <${Tile} label="Waiting in the topic" value=${count(topic.depth)} note="not yet in any channel" />
  <${Tile} label="Waiting in channels" value=${count(sum(topic.channels, (c) => c.depth))} note="over ${plural(topic.channels.length, "channel")}" />
  <${Tile} label="In" value=${rate(historyOf(topic).rate("in"))} note="${count(topic.message_count)} in all" />
  <${Tile} label="On disk" value=${bytes(topic.disk_bytes)} note="over ${plural(topic.nodes?.length ?? 0, "node")}" />
`;

/** @param {Topic} topic */
function overview(topic) {
  const series = historyOf(topic);
  const deepest = new Set(topic.channels.toSorted((a, b) => b.depth - a.depth).slice(0, CHART_CHANNELS));
  const charted = topic.channels.filter((c) => deepest.has(c)).map((c) => ({ label: c.channel_name, series: historyOf(c) }));
  const key = charted.map(({ label }) => label).join(" ");

  /** @type {Column<Topic>[]} */
  const nodeColumns = [
    column.node,
    column.status,
    column.depth,
    column.split,
    column.in,
    column.messages,
    figure("Channels", (t) => t.channels.length),
    figure("On disk", (t) => t.disk_bytes, { format: bytes }),
    ...latencyColumns(topic),
    ...graphColumns((/** @type {Topic} */ row) => row),
    { label: "", kind: "actions", cell: (t) => t.node !== "*" && html`<${Tombstone} topic=${t.topic_name} node=${t.node} />` },
  ];
  return html`
    <div class="columns" key=${key}>
      <${Chart} title="Backlog" lines=${[{ label: "Topic", series }, ...charted].map((line) => ({ ...line, field: "depth" }))} />
      <${Chart} title="Throughput" lines=${[{ label: "In", series, field: "in" }, ...charted.map((line) => ({ ...line, field: "out" }))]} />
    </div>
    <${Card} title="Channels" tools=${html`<${Create} topic=${topic.topic_name}>New channel<//>`}>
      ${topic.channels.length
        ? html`<${Table} label="Channels" columns=${[column.channel, ...channelColumns, ...latencyColumns(topic)]} rows=${topic.channels} rowKey=${keyOf} sortBy="Status" />`
        : html`<${Empty} title="No channels">Messages wait in the topic until the first channel is created.<//>`}
    <//>
    <${Card} title="Nodes"><${Table} label="Nodes" columns=${nodeColumns} rows=${topic.nodes} rowKey=${keyOf} total=${topic} /><//>
    <${QueueGraphs} queue=${topic} />
  `;
}
