// Package ranges holds sets of message numbers, and maps from them, as sorted
// ranges. A backlog of any length is one range; a million scattered numbers
// cost tens of bytes each and stay quick to change.
//
// Every range is half-open: lo is in it and hi is not.
package ranges

import (
	"iter"
	"math"
	"slices"
)

// End is above every number.
const End = math.MaxUint64

// chunkSize bounds how much one insertion or deletion has to move.
const chunkSize = 128

// A Span is a range of numbers that share a value.
type Span[V comparable] struct {
	Value  V
	Lo, Hi uint64
}

// Len returns how many numbers the span has.
func (s Span[V]) Len() uint64 { return s.Hi - s.Lo }

// A Map gives numbers values. The zero Map is empty.
type Map[V comparable] struct {
	chunks []chunk[V] // in order; only a sole chunk may be empty
	count  uint64
}

type chunk[V comparable] struct {
	spans []Span[V]
	count uint64
}

// A Set is a Map without values.
type Set struct{ Map[struct{}] }

// A Range is a Span of a Set.
type Range = Span[struct{}]

// Add puts the numbers from lo to hi in the set.
func (s *Set) Add(lo, hi uint64) { s.Put(lo, hi, struct{}{}) }

// Len returns how many numbers the map has.
func (m *Map[V]) Len() uint64 { return m.count }

// Spans returns how many spans the map has.
func (m *Map[V]) Spans() (n int) {
	for _, c := range m.chunks {
		n += len(c.spans)
	}
	return n
}

// Clear removes every number.
func (m *Map[V]) Clear() {
	if len(m.chunks) == 1 {
		m.chunks[0], m.count = chunk[V]{spans: m.chunks[0].spans[:0]}, 0
	} else {
		*m = Map[V]{}
	}
}

// Min returns the lowest number, or End.
func (m *Map[V]) Min() uint64 {
	if m.count == 0 {
		return End
	}
	return m.chunks[0].spans[0].Lo
}

// Limit returns the number after the highest, or 0.
func (m *Map[V]) Limit() uint64 {
	if m.count == 0 {
		return 0
	}
	spans := m.chunks[len(m.chunks)-1].spans
	return spans[len(spans)-1].Hi
}

// Seek returns the first span at or above n, cut to start no lower than n.
func (m *Map[V]) Seek(n uint64) (Span[V], bool) {
	c, i := m.locate(n)
	if c == len(m.chunks) {
		return Span[V]{}, false
	}
	s := m.chunks[c].spans[i]
	s.Lo = max(s.Lo, n)
	return s, true
}

// Get returns the value of n, and whether the map has n.
func (m *Map[V]) Get(n uint64) (value V, ok bool) {
	if s, ok := m.Seek(n); ok && s.Lo == n {
		return s.Value, true
	}
	return value, false
}

// Overlaps reports whether the map has a number between lo and hi.
func (m *Map[V]) Overlaps(lo, hi uint64) bool {
	s, ok := m.Seek(lo)
	return ok && s.Lo < hi
}

// Within yields the spans between lo and hi in order, cut to fit. The map may
// be changed meanwhile.
func (m *Map[V]) Within(lo, hi uint64) iter.Seq[Span[V]] {
	return func(yield func(Span[V]) bool) {
		for s, ok := m.Seek(lo); ok && s.Lo < hi; s, ok = m.Seek(s.Hi) {
			s.Hi = min(s.Hi, hi)
			if !yield(s) {
				return
			}
		}
	}
}

// All is Within for every number.
func (m *Map[V]) All() iter.Seq[Span[V]] { return m.Within(0, End) }

// Gaps yields the ranges between lo and hi that the map lacks.
func (m *Map[V]) Gaps(lo, hi uint64) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		at := lo
		for s := range m.Within(lo, hi) {
			if s.Lo > at && !yield(Range{Lo: at, Hi: s.Lo}) {
				return
			}
			at = s.Hi
		}
		if at < hi {
			yield(Range{Lo: at, Hi: hi})
		}
	}
}

// Count returns how many numbers the map has between lo and hi.
func (m *Map[V]) Count(lo, hi uint64) (n uint64) {
	if lo >= hi {
		return 0
	}
	for c, i := m.locate(lo); c < len(m.chunks); c, i = c+1, 0 {
		spans := m.chunks[c].spans
		if spans[0].Lo >= lo && spans[len(spans)-1].Hi <= hi {
			n += m.chunks[c].count
			continue
		}
		for _, s := range spans[i:] {
			if s.Lo >= hi {
				return n
			}
			n += min(s.Hi, hi) - max(s.Lo, lo)
		}
	}
	return n
}

// Put gives the numbers from lo to hi a value.
func (m *Map[V]) Put(lo, hi uint64, value V) {
	if lo >= hi {
		return
	}
	c, i := m.locate(lo)
	if c < len(m.chunks) && m.chunks[c].spans[i].Lo < hi {
		m.Delete(lo, hi)
		c, i = m.locate(lo)
	}
	if c < len(m.chunks) {
		if next := m.chunks[c].spans[i]; next.Lo == hi && next.Value == value {
			hi = next.Hi
			m.Delete(next.Lo, next.Hi)
			c, i = m.locate(lo)
		}
	}
	if len(m.chunks) == 0 {
		m.chunks = make([]chunk[V], 1)
	}
	if i == 0 && c > 0 { // go to the end of the chunk before
		c--
		i = len(m.chunks[c].spans)
	}
	ch := &m.chunks[c]
	ch.count += hi - lo
	m.count += hi - lo
	if i > 0 && ch.spans[i-1].Hi == lo && ch.spans[i-1].Value == value {
		ch.spans[i-1].Hi = hi
		return
	}
	m.insert(c, i, Span[V]{value, lo, hi})
}

// Delete removes the numbers from lo to hi and returns how many there were.
func (m *Map[V]) Delete(lo, hi uint64) (removed uint64) {
	before := m.count
	for m.count > 0 && lo < hi {
		c, i := m.locate(lo)
		if c == len(m.chunks) || m.chunks[c].spans[i].Lo >= hi {
			break
		}
		ch := &m.chunks[c]
		s := ch.spans[i]
		from, to := max(s.Lo, lo), min(s.Hi, hi)
		ch.count -= to - from
		m.count -= to - from
		switch {
		case s.Lo < from && to < s.Hi:
			ch.spans[i].Hi = from
			m.insert(c, i+1, Span[V]{s.Value, to, s.Hi})
		case s.Lo < from:
			ch.spans[i].Hi = from
		case to < s.Hi:
			ch.spans[i].Lo = to
		default:
			ch.spans = slices.Delete(ch.spans, i, i+1)
			m.mergeAround(c)
		}
		lo = to
	}
	return before - m.count
}

// locate finds the first span that ends above n. If there is none, it returns
// len(m.chunks) and 0.
func (m *Map[V]) locate(n uint64) (c, i int) {
	if m.count == 0 {
		return len(m.chunks), 0
	}
	for end := len(m.chunks); c < end; {
		mid := (c + end) / 2
		if spans := m.chunks[mid].spans; spans[len(spans)-1].Hi > n {
			end = mid
		} else {
			c = mid + 1
		}
	}
	if c == len(m.chunks) {
		return c, 0
	}
	spans := m.chunks[c].spans
	for end := len(spans); i < end; {
		if mid := (i + end) / 2; spans[mid].Hi > n {
			end = mid
		} else {
			i = mid + 1
		}
	}
	return c, i
}

// insert puts s, which chunk c already counts, at its index i.
func (m *Map[V]) insert(c, i int, s Span[V]) {
	ch := &m.chunks[c]
	if len(ch.spans) < chunkSize {
		ch.spans = slices.Insert(ch.spans, i, s)
		return
	}
	// Numbers mostly arrive rising: then leave the chunk full.
	cut := chunkSize / 2
	if i == chunkSize {
		cut = i
	}
	upper := chunk[V]{spans: append(make([]Span[V], 0, chunkSize), ch.spans[cut:]...)}
	ch.spans = ch.spans[:cut]
	if i < cut {
		ch.spans = slices.Insert(ch.spans, i, s)
	} else {
		upper.spans = slices.Insert(upper.spans, i-cut, s)
	}
	for _, s := range upper.spans {
		upper.count += s.Len()
	}
	ch.count -= upper.count
	m.chunks = slices.Insert(m.chunks, c+1, upper)
}

// mergeAround joins chunk c to a neighbour if it is empty or both are sparse.
func (m *Map[V]) mergeAround(c int) {
	for left := max(c-1, 0); left <= c && left+1 < len(m.chunks); left++ {
		a, b := &m.chunks[left], m.chunks[left+1]
		if len(m.chunks[c].spans) == 0 || len(a.spans)+len(b.spans) <= chunkSize/2 {
			a.spans = append(a.spans, b.spans...)
			a.count += b.count
			m.chunks = slices.Delete(m.chunks, left+1, left+2)
			return
		}
	}
}
