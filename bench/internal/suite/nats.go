package suite

import (
	"os/exec"
	"regexp"

	"nsq/bench/internal/jetstream"
	"nsq/bench/internal/load"
	"nsq/bench/internal/report"
)

// nats puts the candidate, with its default flags, beside JetStream at its
// fastest. Two rows also hold JetStream to what we always do.
func nats(c Config) []scenario {
	var none report.Goal
	against := func(run func(*trial) error) *control {
		return &control{name: "JetStream", run: run, program: c.NATS}
	}
	backlog := func(w workload, settings jetstream.Settings, rows ...report.Row) scenario {
		return measured(w.backlog, rows...).against(against(func(t *trial) error {
			stream, meter, err := w.startJetStream(t, settings)
			if err != nil {
				return err
			}
			if err := stream.Publish(t.ctx, meter(0)); err != nil {
				return err
			}
			return stream.Consume(t.ctx, meter(1))
		}))
	}
	exchange := func(name, title string, w workload) scenario {
		return measured(w.exchange, rate(name, title, none)).against(against(func(t *trial) error {
			stream, meter, err := w.startJetStream(t, jetstream.Settings{})
			if err != nil {
				return err
			}
			return stream.Exchange(t.ctx, meter(0))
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
		exchange("fanout", "Fan-out to 8 channels (deliveries)", batches(200_000).with(func(w *workload) { w.Channels, w.Consumers = 8, 1 })),
		exchange("pipelined-pub", "Single publishes, 64 outstanding", workload{Flow: load.Flow{Messages: 200_000, Pipeline: 64}}),
		exchange("pub-1", "A round trip for each publish, on 1 connection", workload{Flow: load.Flow{Messages: 20_000}}),
		exchange("pub-32", "A round trip for each publish, on 32 connections", workload{Flow: load.Flow{Messages: 80_000, Publishers: 32}}),
	}
}

// startJetStream returns a ready stream, and the meters of its server by row.
func (w workload) startJetStream(t *trial, settings jetstream.Settings) (*jetstream.Stream, func(row int) *meter, error) {
	server, err := t.start(exec.Command(t.side.nsqd, "--jetstream", "--store_dir="+t.dir, "--addr=127.0.0.1", "--port=-1"))
	if err != nil {
		return nil, nil, err
	}
	addr, err := server.AwaitLog(t.ctx, regexp.MustCompile(`client connections on (\S+)`))
	if err != nil {
		return nil, nil, err
	}
	w.Messages = t.scaled(w.Messages)
	stream, err := jetstream.Create(t.ctx, addr, w.Flow, settings)
	return stream, func(row int) *meter { return t.meter(row, server) }, err
}
