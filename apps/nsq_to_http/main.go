// Command nsq_to_http sends the messages of a topic to HTTP endpoints.
package main

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"nsq/internal/tool"
	"nsq/internal/tool/consume"
	"nsq/internal/tool/relay"
)

func main() {
	cmd := tool.New("nsq_to_http", "sends each message of a topic to an HTTP endpoint.",
		"nsq_to_http --topic=orders --lookupd-http-address=127.0.0.1:4161 --post=http://127.0.0.1:8080/orders")
	opts := consume.Flags(cmd, cmd.Name())
	topic := cmd.String("topic", "", "`name` of the topic to send")
	relayOpts := relay.Flags(cmd, "sends to all")
	requestOpts := requestFlags(cmd)
	workers := cmd.Int("n", 100, "most requests to have open at once")
	sample := cmd.Float64("sample", 1, "`chance` from 0 to 1 that a message is sent; the others are just finished")

	os.Exit(cmd.Main(os.Args[1:], func(ctx context.Context) error {
		if err := opts.Check(*topic); err != nil {
			return err
		}
		if *workers < 1 {
			return errors.New("--n must be at least 1")
		}
		if !(*sample >= 0 && *sample <= 1) {
			return errors.New("--sample must be from 0 to 1")
		}
		client, err := newClient(requestOpts, *workers)
		if err != nil {
			return err
		}
		f := &forwarder{
			client:       client,
			destinations: relay.New(relayOpts, client.names, cmd.Log),
			toAll:        !slices.Contains([]string{relay.RoundRobin, relay.HostPool, relay.EpsilonGreedy}, relayOpts.Mode),
			sample:       *sample,
			queue:        make(chan consume.Message, min(opts.MaxInFlight, maxQueued)),
			log:          cmd.Log,
		}

		// The workers outlive ctx, to see the messages in hand through.
		working, stop := context.WithCancel(context.Background())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		for range *workers {
			running.Go(func() { f.work(working) })
		}
		return consume.Run(ctx, opts, cmd.Log, []string{*topic}, f.accept)
	}))
}

// maxQueued bounds the queue whatever --max-in-flight is. Up to it, slow
// endpoints do not keep a connection from answering heartbeats.
const maxQueued = 100_000

// A forwarder finishes each message once its endpoints have taken it.
type forwarder struct {
	client       *client
	destinations *relay.Destinations
	toAll        bool
	sample       float64
	queue        chan consume.Message
	log          *slog.Logger
}

func (f *forwarder) accept(msgs []consume.Message) {
	skipped := msgs[:0]
	for _, m := range msgs {
		if rand.Float64() < f.sample {
			m.Body = bytes.Clone(m.Body) // alone, so that a slow request pins no other body
			f.queue <- m
		} else {
			skipped = append(skipped, m)
		}
	}
	consume.Finish(skipped...)
}

func (f *forwarder) work(ctx context.Context) {
	for {
		select {
		case m := <-f.queue:
			if f.forward(ctx, m) {
				consume.Finish(m)
			} else {
				consume.Fail(m)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (f *forwarder) forward(ctx context.Context, m consume.Message) bool {
	if !f.toAll {
		return f.send(ctx, f.destinations.Pick(time.Now()), m)
	}
	for i := range f.client.names {
		if !f.send(ctx, i, m) {
			return false
		}
	}
	return true
}

func (f *forwarder) send(ctx context.Context, destination int, m consume.Message) bool {
	began := time.Now()
	if err := f.client.send(ctx, destination, m.Body); err != nil {
		f.log.Error("request failed", "url", f.client.names[destination], "id", m.ID(), "err", err)
		f.destinations.Failed(destination)
		return false
	}
	f.destinations.Succeeded(destination, 1, began)
	return true
}
