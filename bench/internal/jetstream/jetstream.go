// Package jetstream drives a load.Flow through NATS JetStream 2.14 or later,
// with the same bodies, checks and clock as through nsqd. A topic becomes a
// stream on file storage, and a channel a durable consumer on one connection.
package jetstream

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"nsq/bench/internal/load"
	"nsq/bench/internal/payload"
)

// Settings are the choices in which JetStream can trade away what NSQ's
// protocol or our promises always give.
type Settings struct {
	WriteFirst bool // write a message before acknowledging it, and not in the background
	AckEach    bool // acknowledge each message, and not all up to one
}

// A Stream is a prepared flow with one topic.
type Stream struct {
	load.Flow
	Settings
	addr   string
	bodies *payload.Bodies
}

const (
	subject = "t"
	// maxAckPending is high enough never to be what limits a consumer.
	maxAckPending = 20_000
)

// Create makes the stream and its consumers.
func Create(ctx context.Context, addr string, f load.Flow, settings Settings) (*Stream, error) {
	s := &Stream{Flow: f.Complete(), Settings: settings, addr: addr, bodies: f.Bodies()}
	persist, acks := "async", "all"
	if s.WriteFirst {
		persist = "default"
	}
	if s.AckEach {
		acks = "explicit"
	}

	c, err := dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	c.subscribe("api")
	c.publish([]byte("$JS.API.STREAM.CREATE.s"), []byte("api"), fmt.Appendf(nil,
		`{"name":"s","subjects":[%q],"storage":"file","persist_mode":%q,"allow_batched":true}`, subject, persist))
	for i := 0; ; i++ {
		if err := c.flush(); err != nil {
			return nil, err
		}
		if _, err := c.acknowledgement(); err != nil || i == s.Channels {
			return s, err
		}
		name := load.Channel(i)
		c.publish([]byte("$JS.API.CONSUMER.CREATE.s."+name), []byte("api"), fmt.Appendf(nil,
			`{"stream_name":"s","config":{"durable_name":%q,"deliver_subject":%[1]q,"ack_policy":%q,"max_ack_pending":%d,"ack_wait":60000000000}}`,
			name, acks, maxAckPending))
	}
}

// Publish is load.Flow's Publish.
func (s *Stream) Publish(ctx context.Context, clock load.Clock) error {
	if err := s.run(ctx, clock, s.Publishers, 0); err != nil {
		return err
	}
	clock.Stop(s.Messages)
	return nil
}

// Consume is load.Flow's Consume.
func (s *Stream) Consume(ctx context.Context, clock load.Clock) error {
	return s.run(ctx, clock, 0, s.Channels)
}

// Exchange is load.Flow's Exchange.
func (s *Stream) Exchange(ctx context.Context, clock load.Clock) error {
	return s.run(ctx, clock, s.Publishers, s.Channels)
}

func (s *Stream) run(ctx context.Context, clock load.Clock, publishers, consumers int) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	workers, ctx := errgroup.WithContext(ctx)
	var conns []*conn
	for range publishers + consumers {
		c, err := dial(ctx, s.addr)
		if err != nil {
			return err
		}
		conns = append(conns, c)
	}

	deliveries := s.NewProgress(clock)
	clock.Start()
	for i, c := range conns[:publishers] {
		first, end := s.Messages*i/publishers, s.Messages*(i+1)/publishers
		workers.Go(func() error { return s.publish(c, fmt.Sprint("p.", i), uint32(first), end-first) })
	}
	for i, c := range conns[publishers:] {
		workers.Go(func() error { return s.consume(c, load.Channel(i), deliveries) })
	}
	return workers.Wait()
}

func (s *Stream) consume(c *conn, name string, deliveries *load.Progress) error {
	c.subscribe(name)
	tally := payload.NewTally(0, s.Messages)
	for left := s.Messages; ; {
		if err := c.flush(); err != nil {
			return err
		}
		if left == 0 {
			return tally.Audit()
		}
		got := 0
		for ; got == 0 || c.r.Buffered() > 0 && got < min(left, maxAckPending/8); got++ {
			body, err := c.next()
			if err != nil {
				return err
			}
			n, err := s.bodies.Verify(body)
			if err != nil {
				return err
			}
			if err := tally.Mark(n); err != nil {
				return err
			}
			if s.AckEach {
				c.publish(c.reply, nil, nil)
			}
		}
		if !s.AckEach {
			c.publish(c.reply, nil, nil)
		}
		left -= got
		deliveries.Add(got)
	}
}
