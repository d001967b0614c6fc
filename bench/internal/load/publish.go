package load

import (
	"context"
	"encoding/binary"
	"time"

	"golang.org/x/sync/errgroup"

	"nsq/bench/internal/proc"
	"nsq/bench/internal/wire"
)

func (r *run) connectPublisher(ctx context.Context, i int) (Worker, error) {
	switch {
	case r.to.Broker != nil:
		return r.connectBrokerPublisher(ctx, i)
	case r.Redial:
		return func() error { return r.publishRedialling(ctx) }, nil
	case r.Client == GoNSQ:
		return r.connectGoProducer(ctx)
	case r.Client == HTTP || r.Client == HTTPBinary:
		c, err := wire.DialHTTP(ctx, r.to.HTTP, r.to.Options)
		return func() error { return r.publishHTTP(c) }, err
	}
	c, err := wire.Dial(ctx, r.to.TCP, r.to.Options)
	if r.Rate > 0 {
		return func() error { return r.publishPaced(c) }, err
	}
	return func() error { return r.publishPipelined(c) }, err
}

// claim takes the next batch that no publisher has.
func (r *run) claim() (batch, bool) {
	i := int(r.claimed.Add(1) - 1)
	return r.batch(i), i < r.batches()
}

// appendCommands appends what publishes b, and says how many replies it gets.
func (r *run) appendCommands(dst []byte, b batch) (_ []byte, replies int) {
	var delay time.Duration
	if chosen(uint32(b.index), r.Deferred) {
		delay = r.Delay
	}
	if r.Batch > 1 && delay == 0 {
		dst, mark := wire.BeginMPUB(dst, r.topics[b.topic], b.count)
		dst = r.appendSized(dst, b.first, b.count)
		wire.EndBody(dst, mark)
		return dst, 1
	}
	for i := range uint32(b.count) {
		dst = r.appendSized(wire.AppendPUB(dst, r.topics[b.topic], delay), b.first+i, 1)
	}
	return dst, b.count
}

// appendSized appends count bodies, each after its size.
func (r *run) appendSized(dst []byte, first uint32, count int) []byte {
	for i := range uint32(count) {
		var mark int
		dst, mark = wire.BeginBody(dst)
		dst = r.bodies.Append(dst, first+i)
		wire.EndBody(dst, mark)
	}
	return dst
}

func (r *run) publishPipelined(c *wire.Conn) error {
	defer c.Close()
	var commands []byte
	for outstanding := 0; ; {
		for commands = commands[:0]; outstanding < r.Pipeline; {
			b, ok := r.claim()
			if !ok {
				break
			}
			var replies int
			commands, replies = r.appendCommands(commands, b)
			outstanding += replies
		}
		if outstanding == 0 {
			return nil
		}
		if err := c.Send(commands); err != nil {
			return err
		}
		n, err := c.Replies()
		if err != nil {
			return err
		}
		outstanding -= n
	}
}

// publishPaced sends each batch when it is due, whether or not the one before
// has been answered.
func (r *run) publishPaced(c *wire.Conn) error {
	defer c.Close()
	var replies errgroup.Group
	replies.Go(func() error {
		defer c.Close() // so that the sender learns of an error
		return awaitReplies(c, r.batches())
	})
	var command []byte
	var err error
	for b, ok := r.claim(); ok && err == nil; b, ok = r.claim() {
		command, _ = r.appendCommands(command[:0], b)
		proc.SleepUntil(r.start.Add(r.due(b.index)))
		err = c.Send(command)
	}
	if refused := replies.Wait(); refused != nil {
		return refused
	}
	return err
}

func (r *run) publishRedialling(ctx context.Context) error {
	for b, ok := r.claim(); ok; b, ok = r.claim() {
		c, err := wire.Dial(ctx, r.to.TCP, r.to.Options)
		if err != nil {
			return err
		}
		commands, replies := r.appendCommands(nil, b)
		if err = c.Send(commands); err == nil {
			err = awaitReplies(c, replies)
		}
		c.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func awaitReplies(c *wire.Conn, want int) error {
	for want > 0 {
		n, err := c.Replies()
		if err != nil {
			return err
		}
		want -= n
	}
	return nil
}

func (r *run) publishHTTP(c *wire.HTTPConn) error {
	defer c.Close()
	route := "/pub?topic="
	if r.Client == HTTPBinary {
		route = "/mpub?binary=true&topic="
	} else if r.Batch > 1 {
		route = "/mpub?topic="
	}
	var targets []string
	for _, topic := range r.topics {
		targets = append(targets, route+topic)
	}

	var body []byte
	for b, ok := r.claim(); ok; b, ok = r.claim() {
		if r.Client == HTTPBinary {
			body = r.appendSized(binary.BigEndian.AppendUint32(body[:0], uint32(b.count)), b.first, b.count)
		} else {
			body = r.bodies.Append(body[:0], b.first)
			for i := 1; i < b.count; i++ {
				body = r.bodies.Append(append(body, '\n'), b.first+uint32(i))
			}
		}
		if _, err := c.Do("POST", targets[b.topic], body); err != nil {
			return err
		}
	}
	return nil
}
