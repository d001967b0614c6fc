// Package consume subscribes the tools to their topics. It owns discovery,
// reconnection, RDY, backoff and the clean stop.
//
// go-nsq supplies the options and each connection: dialling, IDENTIFY, TLS,
// compression, AUTH and deadlines. Its Consumer is not used, because it pays
// two goroutine hand-offs and a write call for every message. Here all the
// messages of one read go to the handler together, and are answered together.
//
// Lock order: a source's lock and its consumer's are never held together.
package consume

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"nsq/internal/logging"
)

// stopTimeout is how long a stop waits for the messages in hand.
const stopTimeout = 30 * time.Second

// A Handler takes messages that arrived together on one connection. Each must
// get exactly one Finish, Fail or Release, from any goroutine. The slice and
// the bodies are only lent: what is to outlive the call needs a copy, such as
// Keep makes. Calls for different connections run concurrently, and a
// connection reads nothing while its call lasts.
type Handler func(msgs []Message)

// Run feeds the topics' messages to handle until ctx ends, and then waits for
// those in hand. It fails only if a direct source cannot be subscribed to at
// the start.
func Run(ctx context.Context, opts *Options, log *slog.Logger, topics []string, handle Handler) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, topic := range topics {
		c := &consumer{
			opts:   opts,
			topic:  topic,
			handle: handle,
			log:    log.With("topic", topic, "channel", opts.Channel),
			lost:   make(chan struct{}, 1),
			flow:   flow{config: opts.Config, maxInFlight: opts.MaxInFlight},
			known:  make(map[string]bool),
		}
		group.Go(func() error { return c.run(ctx) })
	}
	return group.Wait()
}

// A consumer is the subscription to one topic, on any number of sources.
type consumer struct {
	opts    *Options
	topic   string
	handle  Handler
	log     *slog.Logger
	lost    chan struct{} // signals that a discovered source has gone
	workers sync.WaitGroup

	mu      sync.Mutex
	flow    flow
	probe   *time.Timer // ends the turns that bring no message
	sources []*source
	known   map[string]bool // discovered addresses that are being dialled or served
}

func (c *consumer) run(ctx context.Context) error {
	if len(*c.opts.Lookupds) > 0 {
		c.workers.Go(func() { c.discover(ctx) })
	} else if err := c.connectAll(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	for sleep(ctx, c.opts.Config.RDYRedistributeInterval) {
		c.rebalance()
	}
	c.workers.Wait()
	return nil
}

// connectAll subscribes to every direct source, or to none.
func (c *consumer) connectAll(ctx context.Context) error {
	sources := make([]*source, len(*c.opts.NSQDs))
	var dials errgroup.Group
	for i, addr := range *c.opts.NSQDs {
		dials.Go(func() (err error) {
			sources[i], err = subscribe(ctx, c, addr)
			return err
		})
	}
	if err := dials.Wait(); err != nil {
		for _, s := range sources {
			if s != nil {
				s.close()
			}
		}
		return err
	}
	c.add(sources...)
	for _, s := range sources {
		c.workers.Go(func() { c.keep(ctx, s) })
	}
	return nil
}

// keep serves a direct source, and redials it whenever it is lost.
func (c *consumer) keep(ctx context.Context, s *source) {
	c.serve(ctx, s)
	for sleep(ctx, c.opts.Config.LookupdPollInterval) {
		c.visit(ctx, s.addr)
	}
}

// visit serves one connection to addr, and reports whether there was one.
func (c *consumer) visit(ctx context.Context, addr string) bool {
	s, err := subscribe(ctx, c, addr)
	if err != nil {
		if ctx.Err() == nil {
			c.log.Error("no connection to nsqd", "err", err)
		}
		return false
	}
	c.add(s)
	c.serve(ctx, s)
	return true
}

// serve lets a source deliver until it is lost, or ctx has ended and its
// messages are answered.
func (c *consumer) serve(ctx context.Context, s *source) {
	defer c.remove(s)
	defer s.close()
	c.log.Info("subscribed", "nsqd", s.addr)
	s.begin()

	var err error
	select {
	case err = <-s.ended:
	case <-ctx.Done():
		s.startClose()
		select {
		case err = <-s.ended:
		case <-time.After(stopTimeout):
			err = errors.New("gave up waiting for the messages in hand")
		}
	}
	if err != nil {
		c.log.Error("connection lost", "nsqd", s.addr, "err", err)
	}
}

func (c *consumer) add(sources ...*source) {
	c.mu.Lock()
	for _, s := range sources {
		c.sources = append(c.sources, s)
		c.flow.join(&s.seat)
	}
	c.mu.Unlock()
	c.rebalance()
}

func (c *consumer) remove(s *source) {
	c.mu.Lock()
	c.sources = slices.DeleteFunc(c.sources, func(other *source) bool { return other == s })
	c.flow.leave(&s.seat)
	c.mu.Unlock()
	c.rebalance()
}

// rebalance tells each source the RDY that it should have now.
func (c *consumer) rebalance() {
	var lowered, raised []*source
	c.mu.Lock()
	if c.flow.share(time.Now()) {
		if c.probe != nil {
			c.probe.Stop()
		}
		c.probe = time.AfterFunc(probeTurn, c.rebalance)
	}
	for _, s := range c.sources {
		switch share := int64(s.seat.share); {
		case share < s.share.Load():
			lowered = append(lowered, s)
		case share > s.share.Load():
			raised = append(raised, s)
		}
		s.share.Store(int64(s.seat.share))
	}
	c.mu.Unlock()

	// In this order, the total is never above --max-in-flight.
	for _, s := range append(lowered, raised...) {
		s.sendReady()
	}
}

// received hands a source's messages to the handler.
func (c *consumer) received(s *source, msgs []Message) {
	c.mu.Lock()
	s.seat.lastMessage = time.Now()
	c.mu.Unlock()

	if limit := c.opts.Config.MaxAttempts; limit > 0 {
		msgs = slices.DeleteFunc(msgs, func(m Message) bool {
			if m.Attempts <= limit {
				return false
			}
			c.log.WarnContext(logging.Unlimited, "dropping a message that is past max_attempts", "id", m.ID(), "attempts", m.Attempts)
			Finish(m)
			return true
		})
	}
	if len(msgs) > 0 {
		c.handle(msgs)
	}
}

func (c *consumer) succeeded() {
	c.mu.Lock()
	recovered := c.flow.succeed(time.Now())
	c.mu.Unlock()
	if recovered {
		c.log.Info("back to full speed")
		c.rebalance()
	}
}

func (c *consumer) failed() {
	c.mu.Lock()
	pause, began := c.flow.fail(time.Now())
	c.mu.Unlock()
	if began {
		c.log.Warn("backing off", "pause", pause)
		c.rebalance()
		time.AfterFunc(pause, c.rebalance)
	}
}

// sleep waits for d, and reports whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
