// How many messages an action destroys.
/** @import {Channel, Topic} from "./types.js" */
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
