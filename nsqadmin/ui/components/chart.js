/** @import {Counter, Point, Series} from "../lib/history.js" */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { UNKNOWN, compact, count, rate } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Store, theme } from "../lib/store.js";

const HEIGHT = 150;
const MIN_SECONDS = 30;
const WHOLE_STEPS = Array.from({ length: 13 }, (_, power) => [1, 2, 5].map((n) => n * 10 ** power)).flat();
const MAX_FILLED_LINES = 2; // more fills blend into grey

// A canvas does not follow the style sheet: it is drawn again when the colours change.
const systemDark = new Store(/** @type {boolean | undefined} */ (undefined));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", (event) => systemDark.set(event.matches));

/** @typedef {{label: string, field: Counter | "depth", series: Series}} Line */

/**
 * @param {Point} point
 * @param {Line["field"]} field
 */
function valueAt(point, field) {
  if (field === "depth") return point.depth;
  return point.step ? point[field] / point.step : null;
}

/**
 * @param {HTMLElement} box holds the plot, and lends it the colours of the current theme
 * @param {Element[]} swatches one for each line
 * @param {(index: number | null) => void} onHover
 * @returns {uPlot.Options}
 */
function plotOptions(box, swatches, onHover) {
  const style = getComputedStyle(box);
  const axis = { stroke: () => style.color, font: `11px ${style.fontFamily}`, ticks: { show: false } };
  return {
    width: box.clientWidth,
    height: HEIGHT,
    padding: [8, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
    hooks: { setCursor: [(plot) => onHover(plot.cursor.idx ?? null)] },
    scales: {
      x: { range: ({ data: [times] }) => [Math.min(times[0], times[times.length - 1] - MIN_SECONDS), times[times.length - 1]] },
      y: { range: (_, __, max) => [0, Math.max(2, (max ?? 0) * 1.1)] },
    },
    axes: [
      { ...axis, size: 26, space: 90, grid: { show: false }, values: (_, times) => times.map(clock) },
      { ...axis, size: 48, space: 30, incrs: WHOLE_STEPS, grid: { stroke: () => style.borderTopColor, width: 1 }, values: (_, ys) => ys.map(compact) },
    ],
    series: [
      {},
      ...swatches.map((swatch) => {
        const stroke = () => getComputedStyle(swatch).color;
        const fill = swatches.length > MAX_FILLED_LINES ? undefined : () => stroke().replace(")", ", 0.08)");
        return { stroke, fill, width: 1.75, points: { show: false } };
      }),
    ],
  };
}

/** @param {number} unixSeconds */
const clock = (unixSeconds) => new Date(unixSeconds * 1000).toLocaleTimeString("en-GB");

/** @param {{title: string, lines: Line[]}} props at least one line; key the chart by their labels */
export function Chart({ title, lines }) {
  const root = useRef(/** @type {HTMLElement | null} */ (null));
  const plot = useRef(/** @type {uPlot | null} */ (null));
  const [hover, setHover] = useState(/** @type {number | null} */ (null));

  const data = uPlot.join(lines.map(({ series: { points }, field }) => [points.map((p) => p.time), points.map((p) => valueAt(p, field))]));

  useLayoutEffect(() => {
    const figure = /** @type {HTMLElement} */ (root.current);
    const box = /** @type {HTMLElement} */ (figure.querySelector(".plot"));
    const chart = new uPlot(plotOptions(box, [...figure.querySelectorAll(".swatch")], setHover), data, box);
    const observer = new ResizeObserver(() => chart.setSize({ width: box.clientWidth, height: HEIGHT }));
    observer.observe(box);
    plot.current = chart;
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, []);
  useLayoutEffect(() => plot.current?.setData(data), [data[0][data[0].length - 1], theme.use(), systemDark.use()]);

  /**
   * @param {Line} line
   * @param {number} i
   */
  const reading = ({ field, series }, i) => {
    const format = field === "depth" ? count : rate;
    if (hover !== null) return format(data[i + 1][hover] ?? undefined);
    return format(field === "depth" ? series.points.at(-1)?.depth : series.rate(field));
  };
  return html`
    <figure class="card chart" ref=${root}>
      <figcaption>
        <h2>${title}</h2>
        <ul>
          ${lines.map((line, i) => html`<li><i class="swatch line-${i}"></i>${line.label} <b>${reading(line, i)}</b></li>`)}
        </ul>
      </figcaption>
      <div class="plot"></div>
    </figure>
  `;
}

/**
 * The depth and the traffic of one series, side by side.
 * @param {{series: Series, depth?: string, rates?: [string, Counter][]}} props
 */
export const Charts = ({ series, depth = "Waiting", rates = [["In", "in"], ["Out", "out"]] }) => html`
  <div class="columns">
    <${Chart} title="Backlog" lines=${[{ label: depth, field: "depth", series }]} />
    <${Chart} title="Throughput" lines=${rates.map(([label, field]) => ({ label, field, series }))} />
  </div>
`;

const SPARK = { width: 88, height: 22, points: 45 };

/** @param {{series: Series}} props */
export function Sparkline({ series }) {
  const depths = series.points.slice(-SPARK.points).map((point) => point.depth);
  if (depths.length < 2) return html`<span class="faint">${UNKNOWN}</span>`;
  const [low, high] = [Math.min(...depths), Math.max(...depths)];
  // Never magnify a wobble of a few messages, or of a few percent, to the full height.
  const range = Math.max(high - low, high * 0.1, 20);
  const floor = Math.max(0, (low + high - range) / 2);
  const line = depths.map((depth, i) => `${(i * SPARK.width) / (depths.length - 1)},${SPARK.height - 2 - ((depth - floor) / range) * (SPARK.height - 4)}`);
  return html`
    <svg class="spark ${high ? "" : "idle"}" width=${SPARK.width} height=${SPARK.height} role="img" aria-label="Depth from ${depths[0]} to ${depths.at(-1)}">
      <polygon points="0,${SPARK.height} ${line.join(" ")} ${SPARK.width},${SPARK.height}" />
      <polyline points=${line.join(" ")} />
    </svg>
  `;
}
