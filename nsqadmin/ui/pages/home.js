// The state of the whole cluster, trouble first.
/** @import {Channel, Overview, Topic} from "../lib/types.js" */
import { Create } from "../components/actions.js";
import { Charts } from "../components/chart.js";
import { column, keyOf, troubles } from "../components/columns.js";
import { graphColumns } from "../components/graphs.js";
import { NodeNotices } from "../components/nodes.js";
import { Table } from "../components/table.js";
import { Card, Choice, Empty, Heading, Loaded, Tile, withValue } from "../components/widgets.js";
import { channelsOf, isUp, queuesOf, scopeOf } from "../lib/cluster.js";
import { count, plural, rate, sum } from "../lib/format.js";
import { seriesOf } from "../lib/history.js";
import { html } from "../lib/html.js";
import { useOverview } from "../lib/poll.js";
import { useParam } from "../lib/router.js";
import { needsAttention } from "../lib/trouble.js";

export function HomePage() {
  return html`
    <${Heading} title="Streams" />
    <${Loaded} from=${useOverview({})}>${(/** @type {Overview} */ overview) => html`<${Cluster} ...${overview} />`}<//>
  `;
}

/** @param {Overview} props */
function Cluster({ nodes, topics }) {
  const channels = channelsOf(topics);
  const rows = queuesOf(topics);
  const troubled = rows.filter((row) => needsAttention(troubles(row)));
  const worst = troubled.some((row) => troubles(row)[0].level === "bad") ? "bad" : "warn";
  const up = nodes.filter(isUp).length;
  const series = seriesOf({});
  const held = `${count(sum(channels, (c) => c.in_flight_count))} in flight, ${count(sum(channels, (c) => c.deferred_count))} deferred`;
  return html`
    <${NodeNotices} nodes=${nodes} />
    <dl class="tiles">
      <${Tile} label="Need attention" value=${count(troubled.length)} level=${troubled.length ? worst : "good"} note="of ${plural(topics.length, "topic")}, ${plural(channels.length, "channel")}" />
      <${Tile} label="Waiting" value=${count(sum(rows, (row) => row.depth))} note=${held} />
      <${Tile} label="In" value=${rate(series.rate("in"))} note="published to topics" />
      <${Tile} label="Out" value=${rate(series.rate("out"))} note="finished on channels" />
      <${Tile} label="Consumers" value=${count(sum(channels, (c) => c.client_count))} note="connections" />
      <${Tile} label="Nodes" value=${up < nodes.length ? `${up} of ${nodes.length}` : count(up)} level=${up < nodes.length ? "bad" : ""} note="answering" />
    </dl>
    <div class="desktop"><${Charts} series=${series} /></div>
    <${Streams} rows=${rows} troubled=${troubled} />
  `;
}

/** @param {{rows: (Topic | Channel)[], troubled: (Topic | Channel)[]}} props */
function Streams({ rows, troubled }) {
  const [text, setText] = useParam("q");
  const [show, setShow] = useParam("show", "all");
  if (!rows.length) {
    return html`<${Card}><${Empty} title="No topics yet">A topic appears here when something is first published to it. <${Create}>Create one<//><//><//>`;
  }

  const words = text.toLowerCase().split(/[\s/]+/).filter(Boolean);
  /** @param {Topic | Channel} row */
  const matches = (row) => {
    const { topic, channel = "" } = scopeOf(row);
    if (show === (channel ? "topics" : "channels")) return false;
    const said = `${topic} ${channel} ${troubles(row).map((trouble) => trouble.text)}`.toLowerCase();
    return words.every((word) => said.includes(word));
  };
  const shown = (show === "trouble" ? troubled : rows).filter(matches);

  const options = [["all", "All"], ["trouble", "Trouble"], ["topics", "Topics"], ["channels", "Channels"]];
  const tools = html`
    <${Choice} label="Show" options=${options} value=${show} onChange=${setShow} />
    <input type="search" placeholder="Filter by name or status" aria-label="Filter" value=${text} onInput=${withValue(setText)} />
  `;
  const columns = [column.path, column.status, column.depth, column.trend, column.in, column.out, column.oldest, column.consumers, ...graphColumns((row) => row)];
  return html`
    <${Card} title="Topics and channels" tools=${tools}>
      ${shown.length
        ? html`<${Table} label="Topics and channels" columns=${columns} rows=${shown} rowKey=${keyOf} sortBy="Status" />`
        : html`<${Empty} title=${show === "trouble" && !words.length ? "Nothing needs attention" : "Nothing matches"} />`}
    <//>
  `;
}
