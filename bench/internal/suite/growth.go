package suite

import (
	"time"

	"nsq/bench/internal/load"
	"nsq/bench/internal/report"
)

// growth times the candidate on ten times a job, against itself on the job. If
// cost grows no faster than the job, the rate stays and memory is at most
// tenfold. The target leaves a tenth for noise.
func growth(c Config) []scenario {
	linear := report.Goal{Target: 0.9, Memory: 0.1}
	tenfold := func(size int, at func(size int) func(*trial) error, rows ...report.Row) scenario {
		return measured(at(10*size), rows...).against(&control{name: "A tenth the size", run: at(size), onCandidate: true})
	}
	return []scenario{
		tenfold(1_000_000, func(n int) func(*trial) error { return batches(n).backlog },
			rate("backlog-pub", "Filling a backlog of 10 million", linear),
			rate("backlog-sub", "Draining a backlog of 10 million", linear)),
		tenfold(500, creation,
			report.Row{Name: "create", Title: "Creating 5,000 topics, a channel each", Unit: requestsPerSecond, Goal: linear}),
		tenfold(200, func(n int) func(*trial) error { return busyTopics(1000*n, n).exchange },
			rate("topics", "2,000 busy topics", linear)),
		tenfold(100, func(n int) func(*trial) error {
			return workload{Flow: load.Flow{Messages: 10_000, Channels: n, Batch: 200, RDY: 200}}.exchange
		}, rate("channels", "Fan-out to 1,000 channels (deliveries)", linear)),
		tenfold(500, func(n int) func(*trial) error {
			return batches(400 * n).with(func(w *workload) { w.Consumers, w.RDY = n, 20 }).consume
		}, rate("connections", "5,000 workers with RDY 20 on one channel", linear)),
		tenfold(200_000, func(n int) func(*trial) error {
			return c.requeued(n, 2*time.Microsecond).with(func(w *workload) { w.flags = nil }).delayed
		}, rate("deferred", "REQ with a delay until 2 million are pending", linear)),
	}
}

// creation times the creating of topics, each with one channel.
func creation(topics int) func(*trial) error {
	return func(t *trial) error {
		nsqd, err := t.startNSQD()
		if err != nil {
			return err
		}
		topics := t.scaled(topics)
		if err := nsqd.meter(0).time(2*topics, func() error { return nsqd.create(topics, 1) }); err != nil {
			return err
		}
		return nsqd.expect(census{topics: topics, channels: topics})
	}
}
