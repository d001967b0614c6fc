// What the pages of a topic and of a channel share.
/** @import {Channel, Children, Overview, Scope, Topic} from "../lib/types.js" */
import { QueueActions, describe } from "../components/actions.js";
import { troubles } from "../components/columns.js";
import { Messages } from "../components/messages.js";
import { NodeNotices } from "../components/nodes.js";
import { Policies } from "../components/policy.js";
import { Card, Empty, Heading, Loaded, Status, Tabs } from "../components/widgets.js";
import { plural } from "../lib/format.js";
import { html } from "../lib/html.js";
import { useOverview } from "../lib/poll.js";
import { hrefOf } from "../lib/router.js";
import { needsAttention } from "../lib/trouble.js";

/**
 * @template {Topic | Channel} Q
 * @param {{scope: Scope, pick: (topic: Topic) => Q | undefined, tiles: (queue: Q) => Children, overview: (queue: Q) => Children}} props
 */
export function QueuePage({ scope, pick, tiles, overview }) {
  const polled = useOverview(scope);
  const topic = polled.data?.topics.find((t) => t.topic_name === scope.topic);
  const queue = topic && pick(topic);
  const trail = [["Streams", hrefOf("/")], ...(scope.channel ? [[scope.topic, hrefOf({ topic: scope.topic })]] : [])];
  const found = queue ? [...troubles(queue)] : [];
  if (queue && scope.channel && topic.paused) found.push({ level: "warn", text: "Its topic is paused" });
  const ailing = scope.channel ? 0 : topic?.channels.filter((channel) => needsAttention(troubles(channel))).length;
  if (ailing) found.push({ level: "warn", text: `${plural(ailing, "channel")} in trouble` });

  /** @param {Overview} data */
  const content = ({ nodes }) => html`
    <${NodeNotices} nodes=${nodes} />
    ${queue
      ? html`
          <dl class="tiles">${tiles(queue)}</dl>
          <${Tabs}
            views=${{
              Overview: () => overview(queue),
              Messages: () => html`<${Messages} queue=${queue} nodes=${nodes} />`,
              Policy: () => html`<${Policies} queue=${queue} nodes=${nodes} />`,
            }}
          />
        `
      : html`<${Card}>
          <${Empty} title="No node has ${describe(scope)}">It may be deleted, on a node that is down, or known only to the <a href=${hrefOf("/lookup")}>lookupds</a>.<//>
        <//>`}
  `;
  return html`
    <${Heading} title=${scope.channel ?? scope.topic} trail=${trail} status=${queue && html`<${Status} troubles=${found} />`}>
      ${queue && html`<${QueueActions} queue=${queue} nodes=${polled.data?.nodes} />`}
    <//>
    <${Loaded} from=${polled}>${content}<//>
  `;
}
