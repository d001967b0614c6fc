/** @import {Channel, ClusterNode, Overview, Topic} from "../lib/types.js" */
/** @import {Column} from "../components/table.js" */
import { Drain, Tombstone } from "../components/actions.js";
import { Charts } from "../components/chart.js";
import { channelColumns, column, keyOf } from "../components/columns.js";
import { Consumers } from "../components/consumers.js";
import { Graphs } from "../components/graphs.js";
import { NodeNotices, nodeTroubles } from "../components/nodes.js";
import { Table } from "../components/table.js";
import { Card, Empty, Heading, Loaded, Status, Tile } from "../components/widgets.js";
import { channelsOf, isUp, queuesOf } from "../lib/cluster.js";
import { bytes, count, plural, since } from "../lib/format.js";
import { seriesOf } from "../lib/history.js";
import { html } from "../lib/html.js";
import { useOverview } from "../lib/poll.js";
import { hrefOf } from "../lib/router.js";

const MEMORY_GRAPHS = { "*_bytes": "Heap, in bytes", "gc_pause_*": "GC pauses, in µs", gc_runs: "GC runs a second", heap_objects: "Heap objects" };

/** @param {{name: string}} props */
export function NodePage({ name }) {
  const polled = useOverview({ node: name });
  const node = polled.data?.nodes[0];
  /** @param {Overview} overview */
  const content = ({ nodes, topics }) => html`
    <${NodeNotices} nodes=${nodes} />
    ${!node && html`<${Card}><${Empty} title="This node is not in the cluster">It may have been drained, or have a new address.<//><//>`}
    ${node && isUp(node) && html`<${Figures} node=${node} topics=${topics} />`}
  `;
  return html`
    <${Heading} title=${name} trail=${[["Nodes", hrefOf("/nodes")]]} status=${node && html`<${Status} troubles=${nodeTroubles(node)} />`}>
      ${node && isUp(node) && html`<${Drain} node=${node} />`}
    <//>
    <${Loaded} from=${polled}>${content}<//>
  `;
}

/** @param {{node: ClusterNode, topics: Topic[]}} props */
function Figures({ node, topics }) {
  const rows = queuesOf(topics);
  /** @type {Column<Topic | Channel>} */
  const actions = { label: "", kind: "actions", cell: (row) => !("channel_name" in row) && html`<${Tombstone} topic=${row.topic_name} node=${node.name} />` };
  const columns = [column.path, ...channelColumns.filter((c) => c !== column.split), actions];
  return html`
    <dl class="tiles">
      <${Tile} label="Holds" value=${count(node.held)} note="unfinished messages" />
      <${Tile} label="Messages" value=${count(node.message_count)} note="published to ${plural(topics.length, "topic")}" />
      <${Tile} label="Consumers" value=${count(node.client_count)} note="connections" />
      <${Tile} label="Heap" value=${bytes(node.memory?.heap_in_use_bytes)} note="${count(node.memory?.gc_total_runs)} collections" />
      <${Tile} label="Up for" value=${since(node.start_time)} note="on ${node.hostname}" />
      <${Tile} label="Version" value=${node.version} note=${node.out_of_date ? "out of date" : "nsqd"} level=${node.out_of_date ? "warn" : ""} />
    </dl>
    <${Charts} series=${seriesOf({ node: node.name })} depth="Held" />
    <${Card} title="Topics and channels">
      ${rows.length
        ? html`<${Table} label="Topics and channels" columns=${columns} rows=${rows} rowKey=${keyOf} />`
        : html`<${Empty} title="No topics on this node" />`}
    <//>
    <${Consumers} channels=${channelsOf(topics)} by="channel" />
    <${Graphs} scope=${{ node: node.name }} metrics=${MEMORY_GRAPHS} />
  `;
}
