import assert from "node:assert/strict";
import { test } from "node:test";
import { imageURL, latencyMetric, target } from "../ui/lib/graphite.js";

const graphite = { url: "", prefix: "nsq.%s", counterFormat: "stats.counters.%s.count", gaugeFormat: "", interval: 10 };

test("targets follow nsqd's statsd keys", () => {
  const channel = { topic: "t", channel: "c#ephemeral", node: "10.0.0.1:4151" };
  assert.equal(target(graphite, channel, "requeue_count"), "sumSeries(stats.counters.nsq.10_0_0_1_4151.topic.t.channel.cephemeral.requeue_count.count)");
  assert.equal(target({ ...graphite, prefix: "" }, { topic: "t" }, "depth"), "sumSeries(topic.t.depth)");
  assert.equal(target(graphite, { topic: "t" }, latencyMetric(0.999)), "scale(averageSeries(nsq.*.topic.t.e2e_processing_latency_100),0.000001)");
  assert.equal(target(graphite, { node: "a:1" }, "gc_runs"), "movingAverage(stats.counters.nsq.a_1.mem.gc_runs.count,45)");
});

test("large graphs show counters per second", () => {
  const query = new URLSearchParams(imageURL(graphite, { topic: "t" }, "message_count", { range: "2h", size: "large" }).split("?")[1]);
  assert.equal(query.get("target"), 'scale(summarize(sumSeries(stats.counters.nsq.*.topic.t.message_count.count),"10sec","avg"),0.1)');
  assert.deepEqual([query.get("from"), query.get("until")], ["-2h", "-1min"]);
});
