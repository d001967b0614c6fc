package suite

import (
	"os/exec"
	"regexp"

	"nsq/bench/internal/jetstream"
	"nsq/bench/internal/load"
	"nsq/bench/internal/proc"
	"nsq/bench/internal/report"
)

// nats puts the candidate, with its default flags, beside JetStream at its
// fastest. Two rows also hold JetStream to what we always do.
func nats(c Config) []scenario {
	var none report.Goal
	against := func(run func(*trial) error) *control {
		return &control{name: "JetStream", run: run, program: c.NATS}
	}
	// Both sides get one connection for each channel, since a cumulative
	// acknowledgement would cover the messages that a second one holds.
	backlog := func(w workload, settings jetstream.Settings, rows ...report.Row) scenario {
		w.Consumers = 1
		return measured(w.backlog, rows...).against(against(func(t *trial) error {
			flow, to, server, err := w.startJetStream(t, settings)
			if err != nil {
				return err
			}
			if err := flow.Publish(t.ctx, to, t.meter(0, server)); err != nil {
				return err
			}
			server.Settle()
			return flow.Consume(t.ctx, to, t.meter(1, server))
		}))
	}
	exchange := func(name, title string, w workload) scenario {
		w.Consumers = 1
		return measured(w.exchange, rate(name, title, none)).against(against(func(t *trial) error {
			flow, to, server, err := w.startJetStream(t, jetstream.Settings{})
			if err != nil {
				return err
			}
			return flow.Exchange(t.ctx, to, t.meter(0, server))
		}))
	}
	return []scenario{
		backlog(batches(1_000_000), jetstream.Settings{},
			rate("pub", "Batches into a backlog", none),
			rate("sub", "Draining a backlog", none)),
		backlog(batches(500_000), jetstream.Settings{WriteFirst: true, AckEach: true},
			rate("pub-written", "Batches into a backlog; JetStream writes before it acknowledges", none),
			rate("sub-ack-each", "Draining a backlog; JetStream gets an acknowledgement for each message", none)),
		exchange("both", "Publishing and consuming at once", batches(600_000)),
		exchange("fanout", "Fan-out to 8 channels (deliveries)", batches(200_000).with(func(w *workload) { w.Channels = 8 })),
		exchange("pipelined-pub", "Single publishes, 64 outstanding", workload{Flow: load.Flow{Messages: 200_000, Pipeline: 64}}),
		exchange("pub-1", "A round trip for each publish, on 1 connection", workload{Flow: load.Flow{Messages: 20_000}}),
		exchange("pub-32", "A round trip for each publish, on 32 connections", workload{Flow: load.Flow{Messages: 80_000, Publishers: 32}}),
	}
}

// startJetStream returns the scaled flow, and a server that is ready for it.
func (w workload) startJetStream(t *trial, settings jetstream.Settings) (flow load.Flow, to load.Target, server *proc.Process, err error) {
	server, err = t.start(exec.Command(t.side.nsqd, "--jetstream", "--store_dir="+t.dir, "--addr=127.0.0.1", "--port=-1"))
	if err != nil {
		return flow, to, nil, err
	}
	addr, err := server.AwaitLog(t.ctx, regexp.MustCompile(`client connections on (\S+)`))
	if err != nil {
		return flow, to, nil, err
	}
	w.Messages = t.scaled(w.Messages)
	to.Broker, err = jetstream.Create(t.ctx, addr, w.Flow, settings)
	return w.Flow, to, server, err
}
