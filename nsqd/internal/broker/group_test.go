package broker

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// publishTogether publishes each body from a goroutine of its own, once as many
// as fit are in one group. Those that begin with "later" have a delay.
func (n *node) publishTogether(topic string, bodies []string) []error {
	t, outcomes := n.topic(topic), make([]error, len(bodies))
	var publishers sync.WaitGroup
	t.mu.Lock()
	for i, body := range bodies {
		var delay time.Duration
		if strings.HasPrefix(body, "later") {
			delay = time.Hour
		}
		publishers.Go(func() { outcomes[i] = n.tryPublish(topic, delay, body) })
		for members := 0; members < min(i+1, maxMembers); runtime.Gosched() {
			t.group.mu.Lock()
			members = len(t.group.members)
			t.group.mu.Unlock()
		}
	}
	t.mu.Unlock()
	publishers.Wait()
	return outcomes
}

func TestAGroupIsOneWriteAndSyncedForAll(t *testing.T) {
	n := startNode(t, func(c *Config) { c.MemQueueSize, c.SyncEvery = 0, 1 })
	n.halt()
	n.channel("t", "c")
	n.publish("t", "first")
	var writes atomic.Int64
	n.disk.SetFault(func(op, path string) error {
		if op == "write" && strings.HasSuffix(path, ".seg") {
			writes.Add(1)
		}
		return nil
	})
	n.must(errors.Join(n.publishTogether("t", []string{"a", "later", "b", "c"})...))
	if writes.Load() != 1 {
		t.Errorf("%d writes", writes.Load())
	}

	n.kill()
	n.disk.LosePower()
	n.start()
	wantBodies(t, n.subscribe("t", "c", 10).drain(), []string{"first", "a", "b", "c"})
	if deferred := n.stats("t", "c").DeferredCount; deferred != 1 {
		t.Errorf("%d are deferred", deferred)
	}
}

func TestMorePublishersThanFitAGroup(t *testing.T) {
	n, bodies := startNode(t), numbered("%03d", 2*maxMembers)
	c := n.subscribe("t", "c", 10)
	n.must(errors.Join(n.publishTogether("t", bodies)...))
	wantBodies(t, slices.Sorted(slices.Values(c.drain())), bodies)
}

func TestAFailedWriteRefusesTheWholeGroup(t *testing.T) {
	n := startNode(t)
	c := n.subscribe("t", "c", 10)
	n.publish("t", "first")
	n.disk.SetFault(func(op, path string) error {
		if op == "write" && strings.HasSuffix(path, ".seg") {
			return syscall.EIO
		}
		return nil
	})
	for i, err := range n.publishTogether("t", numbered("%d", 3)) {
		if !errors.Is(err, ErrDiskError) {
			t.Errorf("publisher %d got %v", i, err)
		}
	}
	wantBodies(t, c.drain(), []string{"first"})
}

func TestADepthLimitTakesThoseOfAGroupThatFit(t *testing.T) {
	n, bodies := startNode(t), numbered("%d", 5)
	n.must(n.channel("t", "c").SetPolicy(&Policy{MaxDepth: 3}))
	var accepted []string
	for i, err := range n.publishTogether("t", bodies) {
		if err == nil {
			accepted = append(accepted, bodies[i])
		} else if !errors.Is(err, ErrQueueFull) {
			t.Error(err)
		}
	}
	wantBodies(t, slices.Sorted(slices.Values(n.subscribe("t", "c", 10).drain())), accepted)
	if len(accepted) != 3 {
		t.Errorf("%d were accepted", len(accepted))
	}
}
