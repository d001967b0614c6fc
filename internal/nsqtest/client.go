package nsqtest

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/nsqio/go-nsq"

	"nsq/internal/proctest"
)

// Bodies returns n different message bodies.
func Bodies(prefix string, n int) []string {
	bodies := make([]string, n)
	for i := range bodies {
		bodies[i] = fmt.Sprintf("%s-%06d", prefix, i)
	}
	return bodies
}

// NewProducer returns a silent go-nsq producer that is stopped with the test.
func NewProducer(t testing.TB, address string, cfg *nsq.Config) *nsq.Producer {
	t.Helper()
	p, err := nsq.NewProducer(address, cfg)
	if err != nil {
		t.Fatal(err)
	}
	p.SetLogger(nil, nsq.LogLevelError)
	t.Cleanup(p.Stop)
	return p
}

// A Consumer is a silent go-nsq consumer that records what it finishes.
type Consumer struct {
	*nsq.Consumer
	t testing.TB

	mu       sync.Mutex // guards finished
	finished map[string]int
}

// NewConsumer returns a consumer that is yet to be connected, and is stopped with
// the test. If handle is not nil, an error from it requeues the message.
func NewConsumer(t testing.TB, topic, channel string, cfg *nsq.Config, handle nsq.HandlerFunc) *Consumer {
	t.Helper()
	inner, err := nsq.NewConsumer(topic, channel, cfg)
	if err != nil {
		t.Fatal(err)
	}
	inner.SetLogger(nil, nsq.LogLevelError)
	c := &Consumer{Consumer: inner, t: t, finished: make(map[string]int)}
	inner.AddHandler(nsq.HandlerFunc(func(m *nsq.Message) error {
		if handle != nil {
			if err := handle(m); err != nil {
				return err
			}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.finished[string(m.Body)]++
		return nil
	}))
	t.Cleanup(inner.Stop)
	return c
}

// Connect connects the consumer to an nsqd.
func (c *Consumer) Connect(address string) *Consumer {
	c.t.Helper()
	if err := c.ConnectToNSQD(address); err != nil {
		c.t.Fatal(err)
	}
	return c
}

// Count returns how often a body was finished.
func (c *Consumer) Count(body string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.finished[body]
}

// Await waits until each of the bodies has been finished.
func (c *Consumer) Await(bodies ...string) {
	c.t.Helper()
	proctest.Eventually(c.t, fmt.Sprintf("%d messages to be consumed", len(bodies)), func() bool {
		return !slices.ContainsFunc(bodies, func(body string) bool { return c.Count(body) == 0 })
	})
}
