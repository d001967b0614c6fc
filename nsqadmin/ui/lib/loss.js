// How many messages an action destroys.
/** @import {Channel, NodePolicy, Policy, Queue, Topic} from "./types.js" */
import { channelsOf } from "./cluster.js";
import { sum } from "./format.js";

/** @typedef {Record<string, number>} Loss numbers of messages, by a word for their state */

/** @param {Channel[]} channels */
export const channelLoss = (channels) => ({
  waiting: sum(channels, (c) => c.depth),
  "in flight": sum(channels, (c) => c.in_flight_count),
  deferred: sum(channels, (c) => c.deferred_count),
  dead: sum(channels, (c) => c.dead_count),
});

/** @param {Topic[]} topics */
export const backlogLoss = (topics) => ({ "in the topic's own backlog": sum(topics, (t) => t.depth) });

/** @param {Topic[]} topics */
export const topicLoss = (topics) => ({ ...backlogLoss(topics), ...channelLoss(channelsOf(topics)) });

/**
 * The messages beyond a new policy's max depth, and the most that its time to live can expire.
 * @param {Queue[]} parts the queue on each node that will get the policy
 * @param {NodePolicy[]} policies those in force, where they are known
 * @param {Policy} next
 */
export function policyLoss(parts, policies, { ttl, max_depth: maxDepth, overflow }) {
  const ttls = new Map(policies.map(({ node, policy }) => [node, policy.ttl]));
  return {
    excess: maxDepth && overflow === "drop_oldest" ? sum(parts, (part) => Math.max(0, part.depth - maxDepth)) : 0,
    expiring: ttl ? sum(parts, (part) => (ttls.get(part.node) === ttl ? 0 : part.depth)) : 0,
  };
}
