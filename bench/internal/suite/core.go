package suite

import (
	"errors"
	"time"

	"nsq/bench/internal/load"
	"nsq/bench/internal/report"
	"nsq/bench/internal/wire"
)

// batches is the shape of bench.sh: two connections that send MPUBs of 200,
// and two that consume with RDY 2500.
func batches(messages int, flags ...string) workload {
	return workload{Flow: load.Flow{Messages: messages, Publishers: 2, Batch: 200, Consumers: 2}, flags: flags}
}

// with returns the workload with a change.
func (w workload) with(change func(*workload)) workload {
	change(&w)
	return w
}

func goal(floor, target float64) report.Goal { return report.Goal{Floor: floor, Target: target} }

// core is the engine's main table.
func core(Config) []scenario {
	roundTrip := goal(0.95, 1.1)
	million := memQueue(1_000_000)
	return []scenario{
		measured(batches(3_000_000, million...).backlog,
			rate("backlog-pub", "`bench.sh` PUB: MPUBs of 200 into a backlog of millions", goal(6, 10)),
			rate("backlog-sub", "`bench.sh` SUB: draining that backlog with RDY 2500", goal(5, 10))),
		measured(batches(1_000_000, million...).backlog,
			rate("memory-pub", "PUB, with a backlog that fits `--mem-queue-size`", goal(1.5, 2)),
			rate("memory-sub", "SUB, with a backlog that fits `--mem-queue-size`", goal(3, 5))),
		measured(batches(500_000, memQueue(0)...).backlog,
			rate("disk-pub", "PUB, with `--mem-queue-size=0`", goal(5, 10)),
			rate("disk-sub", "SUB, with `--mem-queue-size=0`", goal(5, 10))),

		measured(batches(1_200_000).exchange,
			rate("both", "Publishing and consuming at once", report.Goal{Floor: 2.5, Target: 4, CPU: 6})),
		measured(batches(1_200_000).with(func(w *workload) { w.Size = 16 }).exchange,
			rate("both-16B", "Publishing and consuming 16-byte bodies", goal(2, 2.5))),
		measured(batches(20_000).with(func(w *workload) { w.Size, w.Batch = 64<<10, 16 }).exchange,
			rate("both-64KiB", "Publishing and consuming 64 KiB bodies", goal(1, 1.3))),
		measured(batches(250_000).with(func(w *workload) { w.Channels, w.Consumers = 8, 1 }).exchange,
			rate("fanout", "Fan-out to 8 channels (deliveries)", goal(5, 8))),
		measured(batches(600_000).with(func(w *workload) { w.Consumers, w.RDY = 40, 20 }).exchange,
			rate("workers", "40 workers with RDY 20 on one channel", goal(1.2, 1.6))),

		measured(workload{Flow: load.Flow{Messages: 250_000, Pipeline: 64}}.exchange,
			rate("pipelined-pub", "Pipelined PUB, 64 outstanding", goal(6, 10))),
		measured(batches(1_000_000).with(func(w *workload) { w.Client = load.HTTP }).exchange,
			rate("http-mpub", "HTTP `/mpub` of 200 lines", goal(3, 5))),
		measured(workload{Flow: load.Flow{Messages: 25_000}}.exchange,
			rate("pub-1", "A round trip for each PUB, on 1 connection", roundTrip)),
		measured(workload{Flow: load.Flow{Messages: 80_000, Publishers: 32}}.exchange,
			rate("pub-32", "A round trip for each PUB, on 32 connections", roundTrip)),
		measured(batches(100_000).with(func(w *workload) { w.Consumers, w.RDY = 32, 1 }).consume,
			rate("rdy-1", "A round trip for each delivery: RDY 1 on 32 connections", roundTrip)),
		measured(workload{Flow: load.Flow{Messages: 50_000, Publishers: 32, Client: load.HTTP}}.exchange,
			rate("http-pub", "HTTP `/pub` on 32 connections", roundTrip)),

		measured(workload{Flow: load.Flow{Messages: 1250, Rate: 500, RDY: 100}}.latency(0.99),
			duration("latency", "p99 from publish to receipt at 500 msg/s, RDY 100", report.Goal{Limit: 2, Target: 100})),
		measured(idle(1, 5000),
			report.Row{Name: "idle-subscribers", Title: "Memory with 5,000 idle subscribers", Unit: megabytes, Goal: goal(1, 2)}),
		measured(idle(1000, 0),
			report.Row{Name: "idle-topics", Title: "Memory with 1,000 idle topics, a channel each", Unit: megabytes, Goal: goal(3, 5)}),
	}
}

// idle measures resident memory with so many topics, and so many subscribers
// on the first.
func idle(topics, subscribers int) func(*trial) error {
	return func(t *trial) error {
		nsqd, err := t.startNSQD()
		if err != nil {
			return err
		}
		if err := nsqd.create(topics, 1); err != nil {
			return err
		}
		for range subscribers {
			c, err := wire.Dial(t.ctx, nsqd.tcpAddr, wire.Options{})
			if err != nil {
				return err
			}
			if err := errors.Join(c.Subscribe(load.Topic(0), load.Channel(0)), c.Ready(1)); err != nil {
				return err
			}
		}
		nsqd.Settle()
		time.Sleep(500 * time.Millisecond) // so that every periodic job has run
		usage := nsqd.Usage()
		if usage.Resident == 0 {
			return errors.New("cannot read a process's memory on this system")
		}
		t.record(0, report.Sample{Value: float64(usage.Resident) / 1e6, Peak: float64(usage.Peak)})
		t.profile(0, nsqd)
		return nil
	}
}
