// Package publish sends the tools' messages to an nsqd, in order, batched and
// pipelined over a go-nsq connection.
//
// A server does not announce its size limits. It names the one that a batch
// broke, queues none of that batch, and closes the connection without running
// what followed. So a Publisher notes the limit, reconnects, and sends the same
// messages in smaller batches: nothing is lost, repeated or reordered. A batch
// that a queue has no room for is halved in the same way.
package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nsqio/go-nsq"

	"nsq/internal/tool"
)

// maxUnanswered bounds the commands that wait for their replies.
const maxUnanswered = 256

// ErrUnanswered marks messages whose connection was lost before their reply:
// the server may or may not have them.
var ErrUnanswered = errors.New("connection lost before the reply")

// Flags defines --producer-opt, and returns the options that it sets.
func Flags(cmd *tool.Command) *nsq.Config {
	config := nsq.NewConfig()
	// When commands are pipelined, a slow server stalls a write where it would
	// otherwise stall a read.
	config.WriteTimeout = config.ReadTimeout
	cmd.ClientOptions("producer-opt", "go-nsq option for the destinations", config)
	return config
}

// A Done hears the outcome of the next n bodies of a Publish call. It runs on
// the goroutine of Run, and must not block.
type Done func(n int, err error)

// A batch is some consecutive bodies of one Publish call.
type batch struct {
	topic  string
	bodies [][]byte
	done   Done
}

// A Publisher sends to one nsqd. It dials on first use, and again on the first
// use after a connection is lost.
type Publisher struct {
	addr   string
	config *nsq.Config
	wake   chan struct{}

	mu    sync.Mutex
	inbox []batch

	// Only Run touches the rest.
	link    *link
	waiting []batch
	sent    []batch // one command each, oldest first
	limits  limits
	buf     []byte
}

// New returns a Publisher that does nothing until it is Run.
func New(addr string, config *nsq.Config) *Publisher {
	return &Publisher{addr: addr, config: config, wake: make(chan struct{}, 1), limits: defaultLimits}
}

// Publish queues bodies, which must stay unchanged until done has covered them
// all. It never blocks, so the caller bounds what is outstanding.
func (p *Publisher) Publish(topic string, bodies [][]byte, done Done) {
	if len(bodies) == 0 {
		return
	}
	p.mu.Lock()
	p.inbox = append(p.inbox, batch{topic, bodies, done})
	p.mu.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Run publishes until ctx ends. After that nothing more is sent and no Done is
// called, so a Done that ends ctx keeps later messages from passing a failed one.
func (p *Publisher) Run(ctx context.Context) {
	defer p.disconnect()
	for ctx.Err() == nil {
		if len(p.waiting) > 0 && len(p.sent) < maxUnanswered && p.link.ready() {
			p.sendNext(ctx)
			continue
		}
		select {
		case <-p.wake:
			p.mu.Lock()
			p.waiting = append(p.waiting, p.inbox...)
			p.inbox = slices.Delete(p.inbox, 0, len(p.inbox))
			p.mu.Unlock()
		case event := <-p.link.incoming():
			p.handle(ctx, event)
		case <-ctx.Done():
		}
	}
}

// sendNext sends as much of the first waiting batch as fits one command.
func (p *Publisher) sendNext(ctx context.Context) {
	if p.link == nil {
		var err error
		if p.link, err = dial(ctx, p.addr, p.config); err != nil {
			fail(ctx, &p.waiting, err)
			return
		}
	}
	next := p.waiting[0]
	n := p.limits.fit(next.bodies)
	if next.bodies, p.waiting[0].bodies = next.bodies[:n], next.bodies[n:]; len(p.waiting[0].bodies) == 0 {
		shift(&p.waiting)
	}
	p.sent = append(p.sent, next)

	if n == 1 { // --max-body-size does not apply to PUB
		p.link.write(nsq.Publish(next.topic, next.bodies[0]))
		return
	}
	p.buf = appendBodies(p.buf[:0], next.bodies)
	p.link.write(&nsq.Command{Name: []byte("MPUB"), Params: [][]byte{[]byte(next.topic)}, Body: p.buf})
}

// handle takes nil for an OK, a refusal, or the cause of a lost connection.
func (p *Publisher) handle(ctx context.Context, event error) {
	reason, refused := errors.AsType[refusal](event)
	switch {
	case len(p.sent) == 0:
		p.disconnect()
	case event == nil:
		p.limits.accepted()
		answered := shift(&p.sent)
		answered.done(len(answered.bodies), nil)
	case refused:
		p.disconnect()
		if first := p.sent[0]; !p.limits.learn(reason, first.bodies) {
			shift(&p.sent).done(len(first.bodies), reason)
		}
		p.waiting, p.sent = append(p.sent, p.waiting...), nil
	default:
		p.disconnect()
		fail(ctx, &p.sent, fmt.Errorf("%w: %w", ErrUnanswered, event))
	}
}

func (p *Publisher) disconnect() {
	if p.link != nil {
		p.link.close()
		p.link = nil
	}
}

func fail(ctx context.Context, batches *[]batch, err error) {
	for len(*batches) > 0 && ctx.Err() == nil {
		b := shift(batches)
		b.done(len(b.bodies), err)
	}
}

// shift removes and returns the first batch, leaving no reference to its bodies.
func shift(batches *[]batch) batch {
	first := (*batches)[0]
	(*batches)[0] = batch{}
	*batches = (*batches)[1:]
	return first
}
