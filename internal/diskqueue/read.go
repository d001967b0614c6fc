package diskqueue

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"nsq/internal/bufpool"
	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/internal/vfs"
)

// A GapError says that the messages from the one asked for up to Next are
// damaged or no longer stored. Any other error of a read may pass.
type GapError struct{ Next uint64 }

func (e *GapError) Error() string { return fmt.Sprintf("no readable message before number %d", e.Next) }

// Read returns a block with message n, and with as many of the want messages
// from there as one read brings. The caller releases the block.
func (q *Queue) Read(n, want uint64) (*Block, error) {
	if b := q.Cached(n); b != nil {
		return b, nil
	}
	b, err := q.readFile(n, want)
	if err == nil {
		q.cache.addRead(b)
	}
	return b, err
}

func (q *Queue) readFile(n, want uint64) (*Block, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := sort.Search(len(q.segments), func(i int) bool { return q.segments[i].end > n })
	if i == len(q.segments) {
		return nil, &GapError{ranges.End}
	}
	seg := q.segments[i]
	if n < seg.first {
		return nil, &GapError{seg.first}
	}
	f, err := q.pinWithSlots(seg)
	if err != nil {
		return nil, err
	}
	defer q.unpin(seg)
	from, to, next := seg.extent(n, want)
	q.beingRead = true

	q.mu.Unlock()
	var damaged ranges.Set
	b, err := readBlock(f, seg.key, from, to, &damaged)
	q.mu.Lock()

	if err != nil {
		return nil, err
	}
	for d := range damaged.All() {
		q.noteDamage(seg, int64(d.Lo), int64(d.Hi))
	}
	if r, ok := b.Seek(n); ok && r.First <= n {
		return b, nil
	} else if ok {
		next = r.First
	}
	b.Release()
	return nil, &GapError{next}
}

// readBlock reads the records between two offsets, and adds the offsets of all
// else to damaged.
func readBlock(f vfs.File, k key, from, to int64, damaged *ranges.Set) (*Block, error) {
	b := NewBlock()
	b.buf = bufpool.Get(int(to - from))
	var err error
	if b.buf.B, err = vfs.ReadUpTo(f, b.buf.B[:to-from], from); err != nil {
		b.Release()
		return nil, err
	}
	b.decode(k, func(lo, hi int64) { damaged.Add(uint64(from+lo), uint64(from+hi)) })
	damaged.Add(uint64(from)+uint64(len(b.buf.B)), uint64(to))
	return b, nil
}

// pinWithSlots is pin for a reader. It may let go of q.mu meanwhile.
func (q *Queue) pinWithSlots(seg *segment) (vfs.File, error) {
	f, err := q.pin(seg)
	if err != nil || seg.slots != nil || !seg.sealed() {
		return f, err
	}
	x := seg.index
	q.mu.Unlock()
	slots, err := x.readSlots(f, seg.key)
	damaged := slots == nil && err == nil
	if damaged {
		var found scanResult
		found, err = scanSegment(f, seg.key, true)
		slots = append([]slot{}, found.slots...)
		slots = slices.DeleteFunc(slots, func(s slot) bool { return s.offset >= x.size })
	}
	q.mu.Lock()
	if err != nil {
		q.unpin(seg)
		return nil, err
	}
	seg.slots = slots
	if damaged {
		q.noteDamage(seg, x.slotsAt, x.slotsAt+recordHeaderSize)
	}
	return f, nil
}

// A ReadFunc behaves like Queue.Read.
type ReadFunc func(n, want uint64) (*Block, error)

// Each calls visit with each message of the set, in order, until it returns
// false. It passes over gaps.
func Each[V comparable](set *ranges.Map[V], read ReadFunc, visit func(number uint64, m protocol.Message, due int64) bool) error {
	var b *Block
	defer func() { b.Release() }()
	for span, ok := set.Seek(0); ok; span, ok = set.Seek(span.Lo) {
		if !b.Has(span.Lo) {
			b.Release()
			var err error
			b, err = read(span.Lo, span.Len())
			if gap, ok := errors.AsType[*GapError](err); ok {
				span.Lo = gap.Next
				continue
			} else if err != nil {
				return err
			}
		}
		r, _ := b.Seek(span.Lo)
		for r = r.Cut(span.Lo, span.Hi); span.Lo < r.End; span.Lo, r.Frames = span.Lo+1, r.Frames.Next() {
			if !visit(span.Lo, r.Frames[:r.Frames.Size()], r.Due) {
				return nil
			}
		}
	}
	return nil
}

// Locate returns the few numbers among which any message with that ID is.
func (q *Queue) Locate(id protocol.ID) (*ranges.Set, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	found := new(ranges.Set)
	// A rewrite may replace segments whenever pinWithSlots lets go of the lock.
	for next := uint64(0); ; {
		i := slices.IndexFunc(q.segments, func(s *segment) bool { return s.end > next && s.ids.has(id) })
		if i < 0 {
			return found, nil
		}
		seg := q.segments[i]
		if _, err := q.pinWithSlots(seg); err != nil {
			return nil, err
		}
		for i, s := range seg.slots {
			if s.ids.has(id) {
				end, _ := seg.boundary(i + 1)
				found.Add(s.first, end)
			}
		}
		q.unpin(seg)
		next = seg.end
	}
}
