// Table columns for topics and channels, whether merged or on one node.
/** @import {Channel, Topic} from "../lib/types.js" */
/** @import {Column} from "./table.js" */
import { scopeOf } from "../lib/cluster.js";
import { count, nanos, rate } from "../lib/format.js";
import { historyOf } from "../lib/history.js";
import { html } from "../lib/html.js";
import { hrefOf } from "../lib/router.js";
import { severity, troublesOf } from "../lib/trouble.js";
import { Sparkline } from "./chart.js";
import { NodeLink } from "./nodes.js";
import { figure } from "./table.js";
import { Status } from "./widgets.js";

/** @typedef {Topic | Channel} Row */

/** @type {WeakMap<Row, ReturnType<typeof troublesOf>>} */
const diagnosed = new WeakMap();

/**
 * The row's troubles, worked out once for each sample.
 * @param {Row} row
 */
export function troubles(row) {
  const found = diagnosed.get(row) ?? troublesOf(row, historyOf(row));
  diagnosed.set(row, found);
  return found;
}

/** @param {Row} row */
export const keyOf = (row) => Object.values(scopeOf(row)).join(" ");

/** @param {Row} row */
const asChannel = (row) => ("channel_name" in row ? row : undefined);

/**
 * A column that only channels fill.
 * @param {string} label
 * @param {(channel: Channel) => number | undefined} value
 * @param {Parameters<typeof figure>[2]} [options]
 * @returns {Column<Row>}
 */
function channelFigure(label, value, options) {
  const column = figure(label, (/** @type {Row} */ row) => ("channel_name" in row ? value(row) : undefined), options);
  return { ...column, cell: (row) => asChannel(row) && column.cell(row) };
}

/** @satisfies {Record<string, Column<Row>>} */
export const column = {
  path: {
    label: "Topic / channel",
    kind: "name",
    order: (row) => `${row.topic_name} ${asChannel(row)?.channel_name ?? ""}`,
    cell: (row) =>
      "channel_name" in row
        ? html`<a href=${hrefOf(scopeOf(row))}><span class="parent">${row.topic_name} /</span> ${row.channel_name}</a>`
        : html`<a href=${hrefOf(scopeOf(row))}>${row.topic_name}</a> <span class="tag">topic</span>`,
  },
  channel: {
    label: "Channel",
    kind: "name",
    order: (row) => asChannel(row)?.channel_name,
    cell: (row) => html`<a href=${hrefOf(scopeOf(row))}>${asChannel(row)?.channel_name}</a>`,
  },
  node: {
    label: "Node",
    kind: "name",
    order: (row) => row.node,
    cell: (row) => (row.node === "*" ? "Total" : html`<${NodeLink} name=${row.node} hostname=${row.hostname} />`),
  },
  status: { label: "Status", kind: "wide status", order: (row) => severity(troubles(row)), cell: (row) => html`<${Status} troubles=${troubles(row)} />` },
  depth: figure("Depth", (row) => row.depth, { hint: "Messages waiting. A topic's are those that no channel has yet" }),
  split: {
    label: "Memory + disk",
    kind: "number minor",
    hint: "The depth within --mem-queue-size, and beyond it",
    cell: (row) => html`<span class="faint">${count(row.memory_depth)} + ${count(row.backend_depth)}</span>`,
  },
  trend: { label: "Trend", kind: "minor", hint: "Depth over the last minute or two", cell: (row) => html`<${Sparkline} series=${historyOf(row)} />` },
  in: figure("In", (row) => historyOf(row).rate("in"), { format: rate, hint: "Messages received" }),
  out: channelFigure("Out", (c) => historyOf(c).rate("out"), { format: rate, hint: "Messages finished" }),
  oldest: channelFigure("Oldest", (c) => c.oldest_message_age, { format: nanos, hint: "Age of the oldest waiting or in-flight message" }),
  inFlight: channelFigure("In flight", (c) => c.in_flight_count, { minor: true }),
  deferred: channelFigure("Deferred", (c) => c.deferred_count, { minor: true }),
  requeued: channelFigure("Requeued", (c) => c.requeue_count, { minor: true }),
  timedOut: channelFigure("Timed out", (c) => c.timeout_count, { minor: true }),
  messages: figure("Messages", (row) => row.message_count, { minor: true, hint: "Received since the node started" }),
  consumers: channelFigure("Consumers", (c) => c.client_count, { hint: "Connections, over all nodes" }),
};

/** The figures of a channel in full. */
export const channelColumns = [
  column.status,
  column.depth,
  column.split,
  column.in,
  column.out,
  column.oldest,
  column.inFlight,
  column.deferred,
  column.requeued,
  column.timedOut,
  column.messages,
  column.consumers,
];

/**
 * A column for each latency percentile that the queue reports.
 * @param {Row} queue
 * @returns {Column<Row>[]}
 */
export const latencyColumns = (queue) =>
  (queue.e2e_processing_latency.percentiles ?? []).map(({ quantile }) =>
    figure(`p${Number((quantile * 100).toFixed(4))}`, (row) => row.e2e_processing_latency.percentiles?.find((p) => p.quantile === quantile)?.average, {
      format: nanos,
      minor: true,
      hint: "Time from publish to finish",
    }),
  );
