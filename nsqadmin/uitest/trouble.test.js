import assert from "node:assert/strict";
import { test } from "node:test";
import { Series, record, seriesOf } from "../ui/lib/history.js";
import { troublesOf } from "../ui/lib/trouble.js";

/** Samples a channel every 2 s for 30 s, and returns its troubles. */
function troubles(at, fields = {}) {
  const series = new Series();
  for (let time = 0; time <= 30; time += 2) {
    const { depth = 0, epoch = 1, ...counters } = at(time);
    series.add(time, { epoch, depth, counters });
  }
  return troublesOf({ channel_name: "c", client_count: 1, depth: at(30).depth, ...fields }, series).map(({ text }) => text);
}

test("trouble is said in words", () => {
  assert.deepEqual(troubles((t) => ({ in: 100 * t, out: 100 * t })), []);
  assert.deepEqual(troubles((t) => ({ depth: 20 * t, in: 100 * t, out: 80 * t })), ["Growing by 20/s"]);
  assert.deepEqual(troubles((t) => ({ depth: 6300 - 10 * t, out: 10 * t })), ["Drains in 10 min"]);
  assert.deepEqual(troubles(() => ({ depth: 5 })), ["Consumers finish nothing"]);
  assert.deepEqual(troubles(() => ({ depth: 5 }), { paused: true }), ["Paused"]);
  assert.deepEqual(troubles(() => ({ depth: 5 }), { client_count: 0, dead_count: 1 }), ["Backlog with no consumer", "1 dead message"]);
  assert.deepEqual(troubles((t) => ({ depth: 5, out: t }), { unattended_nodes: 2 }), ["No consumer on 2 nodes"]);
  assert.deepEqual(troubles((t) => ({ out: 7 * t, timeouts: t, requeues: 2 * t })), ["10% time out", "20% requeued"]);
  assert.deepEqual(troubles((t) => ({ dropped: t })), ["Dropping messages"]);
});

test("jitter, a burst and a returning node are no trend", () => {
  assert.deepEqual(troubles((t) => ({ depth: t, in: 1000 * t, out: 999 * t, requeues: t })), []);
  assert.deepEqual(troubles((t) => ({ depth: t < 30 ? 0 : 500, out: t })), []);
  assert.deepEqual(troubles((t) => ({ depth: 1000 * Math.floor(t / 14), epoch: Math.floor(t / 14), out: t })), []);
});

test("rates survive a node that restarts, leaves and returns", () => {
  const samples = [[1, 1000], [1, 1020], [1, 5], [1, 25], [2, 900], [3, 5000], [3, 5020]];
  samples.forEach(([epoch, count], i) => {
    record({ nodes: [], topics: [{ node: "*", topic_name: "t", epoch, depth: 0, message_count: count, channels: [] }] }, {}, 2 * i);
    assert.equal(seriesOf({ topic: "t" }).rate("in"), i ? 10 : undefined);
    assert.ok((seriesOf({}).rate("in") ?? 0) <= 10);
  });
});

test("history is bounded", () => {
  const series = new Series();
  for (let time = 0; time < 100; time++) series.add(time, { epoch: 0, depth: 0, counters: {} }, 10);
  assert.equal(series.points.length, 10);
});
