package relay

import (
	"math/rand/v2"
	"time"
)

const (
	firstRest   = 30 * time.Second
	longestRest = 15 * time.Minute

	// epsilon is the share of epsilon-greedy's picks that are made in turn, to
	// keep every host's figure fresh.
	epsilon = 0.05
	// A host's speed is its mean over this many of the latest minutes.
	speedMinutes = 5
)

// A pool picks hosts. It is told the time.
type pool struct {
	mode  string
	hosts []host
	next  int
}

type host struct {
	rest    time.Duration // zero while healthy
	retryAt time.Time
	minutes [speedMinutes]minute
}

// A minute holds the answers of one minute of Unix time.
type minute struct {
	number int64
	count  int
	total  time.Duration
}

func (p *pool) pick(now time.Time) int {
	if p.mode != HostPool && p.mode != EpsilonGreedy {
		return p.advance()
	}
	if p.mode == EpsilonGreedy && rand.Float64() >= epsilon {
		if i, ok := p.drawBySpeed(now); ok {
			return i
		}
	}
	for range p.hosts {
		if i := p.advance(); p.hosts[i].admit(now) {
			return i
		}
	}
	for i := range p.hosts { // all have failed, so all get another chance
		p.hosts[i].rest = 0
	}
	return p.advance()
}

func (p *pool) advance() int {
	i := p.next
	p.next = (i + 1) % len(p.hosts)
	return i
}

// drawBySpeed draws a healthy host, with odds in proportion to its speed. It
// declines while one of them has no figure, so that a turn will give it one.
func (p *pool) drawBySpeed(now time.Time) (drawn int, ok bool) {
	var sum float64
	for i := range p.hosts {
		if p.hosts[i].rest > 0 {
			continue
		}
		speed := p.hosts[i].speed(now)
		if speed == 0 {
			return 0, false
		}
		if sum += speed; rand.Float64()*sum < speed {
			drawn, ok = i, true
		}
	}
	return drawn, ok
}

// admit reports whether the host may have a message. A failed host gets one
// after each rest, and its next rest is twice as long.
func (h *host) admit(now time.Time) bool {
	if h.rest == 0 {
		return true
	}
	if now.Before(h.retryAt) {
		return false
	}
	h.rest = min(2*h.rest, longestRest)
	h.retryAt = now.Add(h.rest)
	return true
}

func (h *host) fail(now time.Time) {
	if h.rest == 0 {
		h.rest, h.retryAt = firstRest, now.Add(firstRest)
	}
}

func (h *host) succeed(now time.Time, took time.Duration) {
	h.rest = 0
	number := now.Unix() / 60
	m := &h.minutes[number%speedMinutes]
	if m.number != number {
		*m = minute{number: number}
	}
	m.count++
	m.total += max(took, time.Microsecond)
}

// speed returns the inverse of the host's mean time to answer, or 0 if unknown.
func (h *host) speed(now time.Time) float64 {
	var recent minute
	for _, m := range h.minutes {
		if now.Unix()/60-m.number < speedMinutes {
			recent.count += m.count
			recent.total += m.total
		}
	}
	if recent.count == 0 {
		return 0
	}
	return float64(recent.count) / recent.total.Seconds()
}
