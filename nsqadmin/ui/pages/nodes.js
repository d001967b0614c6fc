/** @import {ClusterNode, Overview} from "../lib/types.js" */
/** @import {Column} from "../components/table.js" */
import { NodeLink, NodeNotices, nodeTroubles } from "../components/nodes.js";
import { Table, figure } from "../components/table.js";
import { Badge, Card, Empty, Heading, Loaded, Status } from "../components/widgets.js";
import { isUp, placeOf } from "../lib/cluster.js";
import { count, rate } from "../lib/format.js";
import { seriesOf } from "../lib/history.js";
import { html } from "../lib/html.js";
import { useOverview } from "../lib/poll.js";
import { hrefOf } from "../lib/router.js";
import { settings } from "../lib/settings.js";
import { severity } from "../lib/trouble.js";

const SHOWN_TOPICS = 4;

/** @param {ClusterNode} node */
function topicBadges(node) {
  const topics = (node.topics ?? []).toSorted((a, b) => Number(b.tombstoned) - Number(a.tombstoned));
  return html`
    <span class="badges">
      ${topics.slice(0, SHOWN_TOPICS).map(
        ({ topic, tombstoned }) => html`<${Badge} level=${tombstoned ? "warn" : ""}><a href=${hrefOf({ topic })}>${topic}</a>${tombstoned && " (tombstoned)"}<//>`,
      )}
      ${topics.length > SHOWN_TOPICS && html`<a class="faint" href=${hrefOf({ node: node.name })}>+${count(topics.length - SHOWN_TOPICS)}</a>`}
    </span>
  `;
}

/** @param {ClusterNode} node */
function lookupdCount(node) {
  const listings = node.remote_addresses ?? [];
  const text = `${listings.length} of ${settings.lookupds.length}`;
  const lookupds = new Set(listings.map((listing) => listing.slice(0, listing.lastIndexOf("/"))));
  const onceEach = listings.length === settings.lookupds.length && lookupds.size === listings.length;
  return onceEach ? html`<span title=${listings.join("\n")}>${text}</span>` : html`<${Badge} level="warn" title=${listings.join("\n")}>${text}<//>`;
}

/**
 * @param {"in" | "out"} counter
 * @returns {(node: ClusterNode) => number | undefined}
 */
const rateOf = (counter) => (node) => (isUp(node) ? seriesOf({ node: node.name }).rate(counter) : undefined);

/** @param {Overview} overview */
function content({ nodes }) {
  if (!nodes.length) return html`<${Card}><${Empty} title="No nodes">A node appears here once nsqd is started with --lookupd-tcp-address.<//><//>`;
  /** @type {(Column<ClusterNode> | false)[]} */
  const columns = [
    { label: "Node", kind: "name", order: (n) => n.name, cell: (n) => html`<${NodeLink} name=${n.name} hostname=${n.hostname} />` },
    { label: "Status", kind: "wide status", order: (n) => severity(nodeTroubles(n)), cell: (n) => html`<${Status} troubles=${nodeTroubles(n)} />` },
    figure("Holds", (n) => (isUp(n) ? n.held : undefined), { hint: "Messages waiting, in flight, deferred or dead" }),
    figure("In", rateOf("in"), { format: rate }),
    figure("Out", rateOf("out"), { format: rate }),
    figure("Consumers", (n) => (isUp(n) ? n.client_count : undefined)),
    { label: "TCP, HTTP", cell: (n) => n.tcp_port > 0 && `${n.tcp_port}, ${n.http_port}` },
    { label: "Version", order: (n) => n.version, cell: (n) => (n.out_of_date ? html`<${Badge} level="warn">${n.version}, out of date<//>` : n.version) },
    nodes.some(placeOf) && { label: "Region / zone", order: placeOf, cell: placeOf },
    settings.lookupds.length > 0 && { label: "Lookupds", hint: "It should be connected once to each", cell: lookupdCount },
    { label: "Topics", kind: "wide", cell: topicBadges },
  ];
  return html`
    <${NodeNotices} nodes=${nodes} />
    <${Card}><${Table} label="Nodes" columns=${columns.filter(Boolean)} rows=${nodes} rowKey=${(/** @type {ClusterNode} */ n) => n.name} sortBy="Status" /><//>
  `;
}

export const NodesPage = () => html`
  <${Heading} title="Nodes" />
  <${Loaded} from=${useOverview({ node_topics: true })}>${content}<//>
`;
