package broker

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"nsq/internal/protocol"
	"nsq/internal/vfs/faultfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A node is a running broker on a test disk.
type node struct {
	*Broker
	t    testing.TB
	disk *faultfs.Disk
	cfg  Config
	halt func() // ends Run
}

func testConfig() Config {
	return Config{
		DataPath: "/", Log: slog.New(slog.DiscardHandler),
		MemQueueSize: 10000, SyncEvery: 2500, SyncTimeout: 2 * time.Second,
		MaxBytesPerFile: 100 << 20, MaxMemBytes: 256 << 20,
		ScanSelectionCount: 20, ScanWorkers: 4, MaxMsgTimeout: 15 * time.Minute,
	}
}

func testEnvironment() environment {
	env := production
	env.reserveBytes = 32 << 10
	return env
}

func startNode(t testing.TB, edits ...func(*Config)) *node {
	n := &node{t: t, disk: faultfs.NewDisk(rand.New(rand.NewPCG(1, 1))), cfg: testConfig()}
	for _, edit := range edits {
		edit(&n.cfg)
	}
	n.start()
	t.Cleanup(n.kill)
	return n
}

func (n *node) start() {
	n.t.Helper()
	n.cfg.FS = n.disk.Start()
	b, err := open(n.cfg, testEnvironment())
	n.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.Run(ctx) })
	n.Broker, n.halt = b, func() { cancel(); running.Wait() }
}

func (n *node) kill() {
	n.disk.Start()
	n.halt()
	n.syncer.running.Wait()
}

func (n *node) stop() {
	n.t.Helper()
	n.halt()
	n.must(n.Close())
}

func (n *node) must(err error) {
	if err != nil {
		n.t.Helper()
		n.t.Fatal(err)
	}
}

func (n *node) topic(name string) *Topic {
	n.t.Helper()
	t, err := n.Topic(name)
	n.must(err)
	return t
}

func (n *node) channel(topic, name string) *Channel {
	n.t.Helper()
	ch, err := n.topic(topic).Channel(name)
	n.must(err)
	return ch
}

func (n *node) tryPublish(topic string, delay time.Duration, bodies ...string) error {
	t, err := n.Topic(topic)
	if err != nil {
		return err
	}
	batch := n.NewBatch()
	defer batch.Release()
	for _, body := range bodies {
		if err := batch.Add([]byte(body), delay); err != nil {
			return err
		}
	}
	return t.Publish(batch)
}

func (n *node) publish(topic string, bodies ...string) {
	n.t.Helper()
	n.must(n.tryPublish(topic, 0, bodies...))
}

func (n *node) stats(topic, channel string) ChannelStats {
	return n.Stats(Filter{Topic: topic, Channel: channel})[0].Channels[0]
}

func numbered(format string, count int) []string {
	bodies := make([]string, count)
	for i := range bodies {
		bodies[i] = fmt.Sprintf(format, i)
	}
	return bodies
}

// A client is a consumer that a test drives.
type client struct {
	*Consumer
	node  *node
	woken chan struct{}
}

type sink client

func (s *sink) Close()             {}
func (s *sink) RemoteAddr() string { return "test" }
func (s *sink) Wake(Urgency) {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

func (n *node) subscribe(topic, channel string, ready int, edits ...func(*Subscription)) *client {
	n.t.Helper()
	c := &client{node: n, woken: make(chan struct{}, 1)}
	sub := Subscription{Sink: (*sink)(c), MsgTimeout: time.Minute}
	for _, edit := range edits {
		edit(&sub)
	}
	var err error
	c.Consumer, err = n.Subscribe(topic, channel, sub)
	n.must(err)
	c.SetReady(ready)
	return c
}

// take returns what the client can get now.
func (c *client) take() (messages []protocol.Message) {
	if out, _ := c.Take(nil, 1<<30); out != nil {
		for m := protocol.Message(out.B); len(m) > 0; m = m.Next() {
			messages = append(messages, m[:m.Size()])
		}
	}
	return messages
}

func (c *client) finish(messages ...protocol.Message) {
	c.node.t.Helper()
	for _, m := range messages {
		_, err := c.Finish([]protocol.ID{m.ID()})
		c.node.must(err)
	}
}

// drain finishes all that is waiting, and returns the bodies.
func (c *client) drain() (bodies []string) {
	c.node.t.Helper()
	for messages := c.take(); len(messages) > 0; messages = c.take() {
		c.finish(messages...)
		bodies = append(bodies, bodiesOf(messages)...)
	}
	return bodies
}

func bodiesOf(messages []protocol.Message) (bodies []string) {
	for _, m := range messages {
		bodies = append(bodies, string(m.Body()))
	}
	return bodies
}

func wantBodies(t testing.TB, got, want []string) {
	if !slices.Equal(got, want) {
		t.Helper()
		t.Fatalf("got %d messages, want %d:\n%.20q\n%.20q", len(got), len(want), got[:min(len(got), 12)], want[:min(len(want), 12)])
	}
}
