package nsqd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"nsq/nsqd/internal/broker"
)

const (
	drainPollInterval   = 100 * time.Millisecond
	drainReportInterval = 10 * time.Second
	maxNamesInReport    = 20
)

// Drain makes the node refuse publishes and go on delivering. [Node.Run] then
// returns once nothing is waiting, in flight or deferred, or after DrainTimeout.
func (n *Node) Drain() { n.setDraining(true) }

func (n *Node) setDraining(on bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if on == n.broker.Draining() {
		return
	}
	n.broker.SetDraining(on)
	if !on {
		n.log.Info("DRAIN: called off; publishes are accepted again")
		return
	}
	n.log.Info("DRAIN: started; publishes are refused")
	select {
	case n.drainStarted <- struct{}{}:
	default:
	}
}

// awaitDrain returns when the node has drained or has run out of time for it,
// or when ctx ends.
func (n *Node) awaitDrain(ctx context.Context) {
	var (
		poll              <-chan time.Time // nil unless draining
		started, reported time.Time
	)
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.drainStarted:
			started, reported = time.Now(), time.Time{}
		case <-poll:
		}
		poll = time.After(drainPollInterval)
		switch {
		case !n.broker.Draining():
			poll = nil
		case n.broker.Drained():
			n.log.Info("DRAIN: done", n.remainder()...)
			return
		case n.opts.DrainTimeout > 0 && time.Since(started) >= n.opts.DrainTimeout:
			n.log.Warn("DRAIN: --drain-timeout has passed; what remains stays on disk", n.remainder()...)
			return
		case time.Since(reported) >= drainReportInterval:
			reported = time.Now()
			n.log.Info("DRAIN: under way", n.remainder()...)
		}
	}
}

// remainder describes, as log attributes, what the node still holds and where
// that will stay unless someone acts.
func (n *Node) remainder() []any {
	var (
		waiting, inFlight, deferred, dead int64
		stuck, withDead                   []string
	)
	for _, t := range n.broker.Stats(broker.Filter{}) {
		waiting += t.Depth
		if t.Depth > 0 && (t.Paused || len(t.Channels) == 0) {
			stuck = append(stuck, t.Name)
		}
		for _, c := range t.Channels {
			waiting, inFlight, deferred, dead = waiting+c.Depth, inFlight+c.InFlightCount, deferred+c.DeferredCount, dead+c.DeadCount
			if c.Depth+c.InFlightCount+c.DeferredCount > 0 && (c.Paused || c.ConsumerCount == 0) {
				stuck = append(stuck, t.Name+"/"+c.Name)
			}
			if c.DeadCount > 0 {
				withDead = append(withDead, t.Name+"/"+c.Name)
			}
		}
	}
	attrs := []any{"waiting", waiting, "in_flight", inFlight, "deferred", deferred, "dead", dead}
	if len(stuck) > 0 {
		attrs = append(attrs, "paused_or_no_consumer", listOf(stuck))
	}
	if len(withDead) > 0 {
		attrs = append(attrs, "dead_in", listOf(withDead))
	}
	return attrs
}

func listOf(names []string) string {
	if more := len(names) - maxNamesInReport; more > 0 {
		return fmt.Sprintf("%s and %d more", listOf(names[:maxNamesInReport]), more)
	}
	return strings.Join(names, ",")
}
