package broker

import (
	"context"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nsq/internal/protocol"
)

// The model test takes one step at a time. This one runs everything at once, on
// tiny segments and with housekeeping in a tight loop, for the race detector.
func TestEverythingAtOnce(t *testing.T) {
	const publishers, each = 2, 3000
	n := startNode(t, func(c *Config) { c.MaxBytesPerFile, c.MemQueueSize, c.SyncEvery, c.MaxMemBytes = 8<<10, 0, 50, 64<<10 })
	n.halt()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var wg sync.WaitGroup
	repeat := func(do func()) {
		wg.Go(func() {
			for ctx.Err() == nil {
				do()
				time.Sleep(100 * time.Microsecond)
			}
		})
	}
	body := func(i int) string { return strconv.Itoa(i) + strings.Repeat(" ", i%200) }

	var left atomic.Int64
	left.Store(2 * publishers * each)
	for _, channel := range []string{"a", "b"} {
		finished := make([]atomic.Bool, publishers*each)
		for range 2 {
			c := n.subscribe("t", channel, 50)
			repeat(func() {
				for _, m := range c.take() {
					i, _ := strconv.Atoi(strings.TrimSpace(string(m.Body())))
					if string(m.Body()) != body(i) {
						t.Errorf("a damaged body: %q", m.Body())
					}
					if rand.IntN(20) == 0 {
						c.Requeue(m.ID(), time.Duration(rand.IntN(30))*time.Millisecond)
					} else if _, err := c.Finish([]protocol.ID{m.ID()}); err != nil || finished[i].Swap(true) {
						t.Errorf("message %d came twice, or %v", i, err)
					} else if left.Add(-1) == 0 {
						cancel()
					}
				}
			})
		}
	}
	topic, later := n.topic("t"), time.Now()
	repeat(func() {
		later = later.Add(sweepPeriod)
		n.tidy()
		topic.queue.Compact(later, topicNeeds{topic})
	})
	repeat(func() { n.checkpoint(); n.queueScan() })
	repeat(func() { n.syncer.startTimed(); n.syncState() })
	repeat(func() {
		n.Stats(Filter{Consumers: true})
		n.channel("t", "a").List(Query{State: Deferred, Limit: 10})
		topic.SetPaused(true)
		topic.SetPaused(false)
	})
	repeat(func() {
		for _, name := range []string{"gone", "tail#ephemeral"} {
			c := n.subscribe("t", name, 10)
			c.take()
			c.channel.Empty()
			c.channel.Delete()
			c.Close()
		}
	})
	for p := range publishers {
		wg.Go(func() {
			for i := p * each; i < (p+1)*each; i += 3 {
				if err := n.tryPublish("t", 0, body(i), body(i+1), body(i+2)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if left.Load() != 0 || n.NodeStats().DamagedBytes != 0 {
		t.Errorf("%d deliveries are missing; %+v", left.Load(), n.NodeStats())
	}
}
