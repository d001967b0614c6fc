package suite

import (
	"time"

	"nsq/bench/internal/load"
)

// ahead is the goal of every feature: never behind, and twice as fast.
var ahead = goal(1, 2)

// features times what a client can turn on, with small bodies and large.
func features(c Config) []scenario {
	var all []scenario
	add := func(name, title string, run func(*trial) error) {
		all = append(all, measured(run, rate(name, title, ahead)))
	}
	// both adds a flow of so many 200-byte bodies, and one of 16 KiB bodies.
	both := func(name, title string, small, large int, change func(*workload)) {
		add(name, title+", 200 B", batches(small).with(change).exchange)
		add(name+"-16KiB", title+", 16 KiB", batches(large).with(func(w *workload) { w.Size, w.Batch = 16<<10, 16 }).with(change).exchange)
	}
	both("tls", "TLS", 400_000, 20_000, func(w *workload) { w.tls = true })
	both("snappy", "Snappy, text bodies", 300_000, 12_000, func(w *workload) { w.snappy, w.Text = true, true })
	both("deflate", "Deflate, text bodies", 50_000, 800, func(w *workload) { w.deflate, w.Text = true, true })
	both("https", "HTTPS binary `/mpub`, consumed over TLS", 400_000, 20_000, func(w *workload) { w.tls, w.Client = true, load.HTTPBinary })
	both("go-nsq", "go-nsq's MultiPublish and Consumer", 100_000, 15_000, func(w *workload) { w.Client = load.GoNSQ })
	add("go-nsq-publish", "go-nsq's Publish on 8 connections, and Consumer",
		workload{Flow: load.Flow{Messages: 25_000, Publishers: 8, Client: load.GoNSQ}}.exchange)
	add("go-nsq-tls-snappy", "go-nsq over TLS and snappy",
		batches(50_000).with(func(w *workload) { w.Client, w.tls, w.snappy, w.Text = load.GoNSQ, true, true, true }).exchange)

	add("auth", "Pipelined PUB after AUTH", workload{Flow: load.Flow{Messages: 80_000, Pipeline: 64}, auth: true}.exchange)
	redial := load.Flow{Messages: 2000, Publishers: 4, Redial: true}
	add("connect", "A new connection for each PUB", workload{Flow: redial}.with(func(w *workload) { w.Messages *= 2 }).exchange)
	add("connect-auth", "A new connection and AUTH for each PUB", workload{Flow: redial, auth: true}.exchange)
	add("connect-tls", "A new TLS connection for each PUB", workload{Flow: redial, tls: true}.with(func(w *workload) { w.Messages /= 2 }).exchange)

	add("dpub-10k", "DPUB until 10,000 are pending", c.deferred(10_000).delayed)
	add("dpub-1m", "DPUB until a million are pending", c.deferred(1_000_000).delayed)
	add("req-10k", "REQ with a delay until 10,000 are pending", c.requeued(10_000, 5*time.Microsecond).delayed)
	add("req-1m", "REQ with a delay until a million are pending", c.requeued(1_000_000, 5*time.Microsecond).delayed)
	add("topics-10", "10 busy topics", busyTopics(500_000, 10).exchange)
	add("topics-1000", "1,000 busy topics", busyTopics(1_000_000, 1000).exchange)
	return all
}

// busyTopics spreads batches of 20 over topics with a consumer each. A low RDY
// keeps the end of the run from waiting on that many output buffers.
func busyTopics(messages, topics int) workload {
	return workload{Flow: load.Flow{Messages: messages, Topics: topics, Publishers: 4, Pipeline: 8, Batch: 20, RDY: 50}}
}
