package broker

import (
	"iter"
	"math/bits"
	"sync"

	"nsq/internal/pqueue"
	"nsq/internal/protocol"
	"nsq/internal/ranges"
)

// windowSize is the number of IDs that one run's bitmap covers.
const windowSize = 64

// A run is messages that went to one consumer together, with IDs in one window.
// Bit i stands for ID window+i and number base+i.
type run struct {
	delivery
	window protocol.ID
	base   uint64
	live   uint64 // the messages still in flight

	journalled bool
	index      int  // in the heap
	next       *run // in the same window
}

// A delivery is what the messages of a run have in common.
type delivery struct {
	owner     *Consumer
	attempts  uint16
	published int64 // Unix ns
	started   int64
}

var runs = sync.Pool{New: func() any { return new(run) }}

func bitOf(id protocol.ID) uint64 { return 1 << (id % windowSize) }

func (r *run) has(id protocol.ID) bool { return id-r.window < windowSize && r.live&bitOf(id) != 0 }

func (r *run) number(id protocol.ID) uint64 { return r.base + uint64(id-r.window) }

// numbers yields the ranges that are still in flight.
func (r *run) numbers() iter.Seq[ranges.Range] {
	return func(yield func(ranges.Range) bool) {
		for live := r.live; live != 0; {
			lo := bits.TrailingZeros64(live)
			hi := lo + bits.TrailingZeros64(^(live >> lo))
			live &= ^uint64(0) << hi
			if !yield(ranges.Range{Lo: r.base + uint64(lo), Hi: r.base + uint64(hi)}) {
				return
			}
		}
	}
}

// inFlight is a channel's in-flight heap, with an index by ID.
type inFlight struct {
	heap     pqueue.Queue[*run] // by deadline
	byWindow map[protocol.ID]*run
	count    int64
	unlogged bool // a run has not been journalled
}

// add puts n messages with consecutive numbers and IDs in flight.
func (f *inFlight) add(d delivery, deadline int64, number uint64, id protocol.ID, n uint64) {
	if f.byWindow == nil {
		f.byWindow = map[protocol.ID]*run{}
		f.heap.Moved = func(r *run, i int) { r.index = i }
	}
	f.count += int64(n)
	d.owner.inFlight += n
	f.unlogged = true
	for n > 0 {
		offset := uint64(id % windowSize)
		size := min(n, windowSize-offset)
		r := runs.Get().(*run)
		*r = run{delivery: d, window: id - protocol.ID(offset), base: number - offset, live: (1<<size - 1) << offset}
		r.next, f.byWindow[r.window] = f.byWindow[r.window], r
		f.heap.Push(deadline, r)
		number, id, n = number+size, id+protocol.ID(size), n-size
	}
}

// find returns the run in which owner has that ID. An import can bring the same
// ID twice, so someone else may have it as well.
func (f *inFlight) find(id protocol.ID, owner *Consumer) (*run, error) {
	err := ErrNotInFlight
	for r := f.byWindow[id-id%windowSize]; r != nil; r = r.next {
		if r.has(id) {
			if r.owner == owner {
				return r, nil
			}
			err = ErrNotOwner
		}
	}
	return nil, err
}

// take ends the flight of the messages in mask. If they are the run's last, r
// must not be used again.
func (f *inFlight) take(r *run, mask uint64) {
	n := bits.OnesCount64(mask)
	f.count -= int64(n)
	r.owner.inFlight -= uint64(n)
	r.live &^= mask
	if r.live != 0 {
		return
	}
	f.heap.Remove(r.index)
	switch head := f.byWindow[r.window]; {
	case head != r:
		for head.next != r {
			head = head.next
		}
		head.next = r.next
	case r.next != nil:
		f.byWindow[r.window] = r.next
	default:
		delete(f.byWindow, r.window)
	}
	*r = run{}
	runs.Put(r)
}
