package broker

import "time"

// Deadlines are nanoseconds, and due times whole milliseconds, on the monotonic
// clock since the broker opened. Only what is stored or shown is wall time.

const millisecond = int64(time.Millisecond)

// A moment is one instant on both clocks, for converting between them.
type moment struct{ now, wall int64 }

func (b *Broker) now() int64     { return int64(time.Since(b.opened)) }
func (b *Broker) moment() moment { return moment{b.now(), b.env.wall()} }

// deadline returns now + d, for any d that flags can allow.
func deadline(now int64, d time.Duration) int64 { return now + min(int64(d), 1<<62) }

// ceilMs rounds up, so that nothing fires early.
func ceilMs(ns int64) int64 { return (ns + millisecond - 1) / millisecond }

// due converts a stored due time in Unix ns. One that has passed becomes 0.
func (m moment) due(unixNano int64) int64 {
	if unixNano <= m.wall {
		return 0
	}
	return ceilMs(m.now + unixNano - m.wall)
}

// unixNano is the inverse of due.
func (m moment) unixNano(due int64) int64 {
	if due*millisecond <= m.now {
		return 0
	}
	return m.wall + due*millisecond - m.now
}
