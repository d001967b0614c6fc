// The Graphite names of what nsqd pushes to statsd.
/** @import {Scope} from "./types.js" */

/** @typedef {{url: string, prefix: string, counterFormat: string, gaugeFormat: string, interval: number}} Graphite */

const COUNTERS = new Set(["message_count", "requeue_count", "timeout_count", "gc_runs"]);

/**
 * The series of a metric, combined over the scope's nodes. A scope without a
 * topic means the node's memory figures.
 * @param {Graphite} graphite
 * @param {Scope} scope
 * @param {string} metric
 */
export function target(graphite, { topic, channel, node }, metric) {
  const host = node?.replace(/[.:]/g, "_") ?? "*";
  const prefix = graphite.prefix.split("%s").join(host).replace(/[^.]$/, "$&.");
  const path = topic ? `topic.${topic}${channel ? `.channel.${channel}` : ""}`.replaceAll("#", "") : "mem";
  const format = (COUNTERS.has(metric) ? graphite.counterFormat : graphite.gaugeFormat) || "%s";
  const key = format.split("%s").join(`${prefix}${path}.${metric}`);
  if (metric.startsWith("e2e_")) return `scale(averageSeries(${key}),0.000001)`;
  if (metric === "gc_runs") return `movingAverage(${key},45)`;
  return topic ? `sumSeries(${key})` : key;
}

/**
 * The address of a graph's image.
 * @param {Graphite} graphite
 * @param {Scope} scope
 * @param {string} metric
 * @param {{range: string, size: "spark" | "card" | "large"}} view
 */
export function imageURL(graphite, scope, metric, { range, size }) {
  let series = `summarize(${target(graphite, scope, metric)},"${graphite.interval}sec","avg")`;
  if (size !== "spark" && COUNTERS.has(metric)) series = `scale(${series},${Number((1 / graphite.interval).toPrecision(6))})`;
  const [width, height] = { spark: ["120", "24"], card: ["600", "220"], large: ["1000", "500"] }[size];
  const query = new URLSearchParams({
    target: series,
    from: `-${range}`,
    until: "-1min",
    width,
    height,
    yMin: "0",
    lineMode: "connected",
    hideLegend: String(Boolean(scope.topic)),
    graphOnly: String(size === "spark"),
    bgcolor: size === "large" ? "ffffff" : "00000000",
    fgcolor: "7c8596",
    colorList: "4f7bf0,18a37a,d98a1f,b05cd6,d9534f",
  });
  return `${graphite.url}/render?${query}`;
}

/** @param {number} quantile */
export const latencyMetric = (quantile) => `e2e_processing_latency_${Math.round(quantile * 100)}`;
