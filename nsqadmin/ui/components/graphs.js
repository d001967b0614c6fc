// Graphs from Graphite, where one is configured.
/** @import {Channel, Scope, Topic} from "../lib/types.js" */
/** @import {Polled} from "../lib/poll.js" */
/** @import {Column} from "./table.js" */
import { request } from "../lib/api.js";
import { scopeOf } from "../lib/cluster.js";
import { imageURL, latencyMetric, target } from "../lib/graphite.js";
import { html } from "../lib/html.js";
import { usePoll } from "../lib/poll.js";
import { address, setParam } from "../lib/router.js";
import { settings } from "../lib/settings.js";
import { Preference } from "../lib/store.js";
import { Card, withValue } from "./widgets.js";

const RANGES = ["1h", "2h", "12h", "24h", "48h", "168h", "off"];
const remembered = new Preference("range", ["2h", ...RANGES]);

const chosenRange = () => RANGES.find((range) => range === address.value.searchParams.get("t")) ?? remembered.value;

/** Graphite's settings, unless there is none or graphs are off. */
const graphite = () => (chosenRange() === "off" ? undefined : settings.graphite);

export function RangeMenu() {
  /** @param {string} range */
  const choose = (range) => {
    remembered.set(range);
    setParam("t", ""); // renders the page again, too
  };
  return (
    settings.graphite &&
    html`<select aria-label="Graphite range" value=${chosenRange()} onChange=${withValue(choose)}>
      ${RANGES.map((range) => html`<option value=${range}>Graphs: ${range}</option>`)}
    </select>`
  );
}

/** @param {{scope: Scope, metric: string, label: string, size: "spark" | "card"}} props */
function Graph({ scope, metric, label, size }) {
  const config = graphite();
  if (!config) return null;
  const range = chosenRange();
  const period = Math.floor(Date.now() / 1000 / Math.max(60, config.interval)); // a new address loads a new image
  return html`
    <a class="graph-${size}" href=${imageURL(config, scope, metric, { range, size: "large" })} target="_blank" rel="noreferrer" title=${label}>
      <img src="${imageURL(config, scope, metric, { range, size })}&_salt=${period}" alt=${label} loading="lazy" />
    </a>
  `;
}

/** @param {{series: string, interval: number}} props */
function Rate({ series, interval }) {
  const query = { metric: "rate", target: series };
  /** @type {Polled<{rate: string}>} */
  const { data, error } = usePoll((signal) => request("GET", "/graphite", { query, signal }), { interval: Math.max(10, interval) * 1000 });
  const known = data && data.rate !== "N/A";
  return html`<span class="graph-rate" title=${error ?? "Messages a second, from Graphite"}>${known ? `${data.rate}/s` : (data || error) && "N/A"}</span>`;
}

/**
 * Table columns with the history of each row's depth and messages; none without Graphite.
 * @template R
 * @param {(row: R) => Topic | Channel} queueOf
 * @returns {Column<R>[]}
 */
export function graphColumns(queueOf) {
  const config = graphite();
  if (!config) return [];
  /** @param {R} row */
  const messages = (row) => {
    const scope = scopeOf(queueOf(row));
    return html`
      <${Graph} scope=${scope} metric="message_count" label="Messages" size="spark" />
      ${!scope.channel && html`<${Rate} series=${target(config, scope, "message_count")} interval=${config.interval} />`}
    `;
  };
  return [
    { label: `Depth, ${chosenRange()}`, kind: "minor", cell: (row) => html`<${Graph} scope=${scopeOf(queueOf(row))} metric="depth" label="Depth" size="spark" />` },
    { label: `Messages, ${chosenRange()}`, kind: "minor", cell: messages },
  ];
}

/** @param {{scope: Scope, metrics: Record<string, string>}} props metrics maps Graphite's names to labels */
export function Graphs({ scope, metrics }) {
  const config = graphite();
  if (!config) return null;
  const rate = scope.topic && html`<${Rate} series=${target(config, scope, "message_count")} interval=${config.interval} />`;
  return html`
    <${Card} title="Last ${chosenRange()}, from Graphite" tools=${rate}>
      <div class="graphs">
        ${Object.entries(metrics).map(
          ([metric, label]) => html`<figure><figcaption>${label}</figcaption><${Graph} scope=${scope} metric=${metric} label=${label} size="card" /></figure>`,
        )}
      </div>
    <//>
  `;
}

/** @param {{queue: Topic | Channel}} props */
export function QueueGraphs({ queue }) {
  /** @type {Record<string, string>} */
  const metrics = { depth: "Depth", message_count: "Messages a second" };
  if ("channel_name" in queue) {
    Object.assign(metrics, {
      in_flight_count: "In flight",
      deferred_count: "Deferred",
      requeue_count: "Requeues a second",
      timeout_count: "Time-outs a second",
      clients: "Consumers",
    });
  }
  for (const { quantile } of queue.e2e_processing_latency.percentiles ?? []) {
    metrics[latencyMetric(quantile)] = `Latency in ms, quantile ${quantile}`;
  }
  return html`<${Graphs} scope=${scopeOf(queue)} metrics=${metrics} />`;
}
