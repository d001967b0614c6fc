// Simple questions about the nodes, topics and channels of an overview.
/** @import {Channel, ClusterNode, Topic} from "./types.js" */

/** @param {ClusterNode} node */
export const isUp = (node) => node.state !== "unreachable" && node.state !== "vanished";

/** @param {{topology_region?: string, topology_zone?: string}} peer a node or a consumer */
export const placeOf = (peer) => [peer.topology_region, peer.topology_zone].filter(Boolean).join(" / ");

/** @param {Topic | Channel} queue */
export const scopeOf = (queue) => ({
  topic: queue.topic_name,
  channel: "channel_name" in queue ? queue.channel_name : undefined,
  node: queue.node === "*" ? undefined : queue.node,
});

/** @param {Topic[]} topics */
export const channelsOf = (topics) => topics.flatMap((topic) => topic.channels);

/**
 * Each topic, followed by its channels.
 * @param {Topic[]} topics
 */
export const queuesOf = (topics) => topics.flatMap((topic) => [topic, ...topic.channels]);
