package consume

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nsqio/go-nsq"
)

// probeTurn is how long a turn lasts that brings no message. A server that has
// one sends it as soon as it gets the RDY.
const probeTurn = 100 * time.Millisecond

// A flow decides how many messages each connection of a topic may hold. It is
// told the time, and does no I/O.
type flow struct {
	config      *nsq.Config
	maxInFlight int

	seats       []*seat // those that have waited longest for a turn come first
	failures    int     // steps of backoff that successes have yet to undo
	pausedUntil time.Time
}

// A seat is one connection's place in a flow.
type seat struct {
	limit       int // the server's highest RDY
	share       int // the RDY that it should have
	turnBegan   time.Time
	lastMessage time.Time
}

func (f *flow) join(s *seat) {
	f.seats = append(f.seats, s)
}

func (f *flow) leave(s *seat) {
	f.seats = slices.DeleteFunc(f.seats, func(other *seat) bool { return other == s })
}

// share sets every seat's share, and reports whether to call it again after probeTurn.
func (f *flow) share(now time.Time) (probing bool) {
	budget := f.maxInFlight
	if now.Before(f.pausedUntil) {
		budget = 0
	} else if f.failures > 0 {
		budget = min(budget, 1)
	}
	if budget < len(f.seats) {
		f.takeTurns(now, budget)
		return slices.ContainsFunc(f.seats[:budget], (*seat).probing)
	}
	for _, s := range f.seats {
		s.grant(now, budget/len(f.seats))
	}
	return false
}

// takeTurns gives RDY 1 to n seats. A seat whose turn is over goes to the back.
func (f *flow) takeTurns(now time.Time, n int) {
	var holding, waiting, done []*seat
	for _, s := range f.seats {
		held := now.Sub(s.turnBegan)
		idle := min(held, now.Sub(s.lastMessage))
		switch {
		case s.share == 0:
			waiting = append(waiting, s)
		case len(holding) == n, s.probing() && held >= probeTurn, idle > f.config.LowRdyIdleTimeout, held > f.config.LowRdyTimeout:
			s.share = 0
			done = append(done, s)
		default:
			holding = append(holding, s)
		}
	}
	f.seats = slices.Concat(holding, waiting, done)
	for _, s := range f.seats[:n] {
		s.grant(now, 1)
	}
}

// probing reports whether the seat's turn has yet to bring a message.
func (s *seat) probing() bool { return s.lastMessage.Before(s.turnBegan) }

func (s *seat) grant(now time.Time, share int) {
	if s.share == 0 {
		s.turnBegan = now
	}
	s.share = min(share, s.limit)
}

// fail notes a failed message, and reports whether a pause begins. Outcomes
// during a pause do not count: they are of messages that were sent before it.
func (f *flow) fail(now time.Time) (pause time.Duration, began bool) {
	unit, longest := f.config.BackoffMultiplier, f.config.MaxBackoffDuration
	if unit == 0 || longest == 0 || now.Before(f.pausedUntil) {
		return 0, false
	}
	// Turns begin with the seat that last had a message. Once they are under way
	// they keep their order, or a node whose messages fail could starve the rest.
	if f.failures == 0 && len(f.seats) <= f.maxInFlight {
		slices.SortStableFunc(f.seats, func(a, b *seat) int { return b.lastMessage.Compare(a.lastMessage) })
	}
	if f.failures == 0 || unit<<f.failures < longest {
		f.failures++
	}
	pause = min(unit<<f.failures, longest)
	if _, jitter := f.config.BackoffStrategy.(*nsq.FullJitterStrategy); jitter {
		pause = rand.N(pause)
	}
	f.pausedUntil = now.Add(pause)
	return pause, true
}

// succeed notes a finished message, and reports whether that ends a backoff.
func (f *flow) succeed(now time.Time) (recovered bool) {
	if f.failures == 0 || now.Before(f.pausedUntil) {
		return false
	}
	f.failures--
	return f.failures == 0
}
