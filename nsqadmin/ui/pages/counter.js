import { useState } from "preact/hooks";
import { Chart } from "../components/chart.js";
import { Graphs } from "../components/graphs.js";
import { Heading, Loaded } from "../components/widgets.js";
import { request } from "../lib/api.js";
import { count, sum } from "../lib/format.js";
import { Series } from "../lib/history.js";
import { html } from "../lib/html.js";
import { usePoll } from "../lib/poll.js";

export function CounterPage() {
  const [series] = useState(() => new Series());
  const polled = usePoll(async (signal) => {
    const askedAt = Date.now() / 1000;
    /** @type {{stats: Record<string, {message_count: number}>, message: string}} */
    const { stats, message } = await request("GET", "/counter", { signal });
    const counters = Object.values(stats);
    const total = sum(counters, (counter) => counter.message_count);
    series.add(askedAt, { epoch: counters.length, depth: 0, counters: { in: total } });
    return { total, message };
  });
  /** @param {{total: number}} data */
  const content = ({ total }) => html`
    <section class="card counter">
      <strong>${count(total)}</strong>
      <p>messages have entered channels since their nodes started</p>
    </section>
    <${Chart} title="Throughput" lines=${[{ label: "Into channels", field: "in", series }]} />
    <${Graphs} scope=${{ topic: "*", channel: "*" }} metrics=${{ message_count: "Messages a second" }} />
  `;
  return html`
    <${Heading} title="Counter" />
    <${Loaded} from=${polled}>${content}<//>
  `;
}
