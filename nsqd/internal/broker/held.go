package broker

import (
	"errors"
	"sync"

	"nsq/internal/diskqueue"
	"nsq/internal/ranges"
)

// heldBlocks are messages that their owner has in memory only: all of an
// ephemeral topic's or channel's.
type heldBlocks struct{ ranges.Map[*diskqueue.Block] }

// hold adds a block, unless the node's memory is used up.
func (h *heldBlocks) hold(store *diskqueue.Store, b *diskqueue.Block) bool {
	if !store.Hold(b) {
		return false
	}
	h.Put(b.First(), b.End(), b)
	return true
}

// release lets go of the blocks between lo and hi that have no number in use.
func (h *heldBlocks) release(store *diskqueue.Store, lo, hi uint64, inUse func(lo, hi uint64) bool) {
	if h.Len() == 0 {
		return
	}
	for s := range h.Within(lo, hi) {
		if b := s.Value; !inUse(b.First(), b.End()) {
			h.Delete(b.First(), b.End())
			store.Unhold(b)
		}
	}
}

// memoryRoom returns how many more messages may wait in an ephemeral topic or
// channel of that depth. A policy's lower limit drops the oldest instead.
func (b *Broker) memoryRoom(depth uint64, p Policy) uint64 {
	limit := b.memQueueSize()
	if p.DropOldest && p.MaxDepth > 0 && uint64(p.MaxDepth) <= limit {
		return ranges.End
	}
	return limit - min(depth, limit)
}

// A source is where a topic's or a channel's messages are read from.
type source struct {
	mu    *sync.Mutex // guards held
	held  *heldBlocks
	queue *diskqueue.Queue
}

func (t *Topic) source() source    { return source{&t.mu, &t.held, t.queue} }
func (ch *Channel) source() source { return source{&ch.mu, &ch.held, ch.topic.queue} }

// read is a diskqueue.ReadFunc. The caller holds no lock.
func (s source) read(n, want uint64) (*diskqueue.Block, error) {
	s.mu.Lock()
	next, anyHeld := s.held.Seek(n)
	if anyHeld && next.Lo == n {
		defer s.mu.Unlock()
		return next.Value.Retain(), nil
	}
	s.mu.Unlock()
	b, err := s.queue.Read(n, want)
	if gap, ok := errors.AsType[*diskqueue.GapError](err); ok && anyHeld {
		gap.Next = min(gap.Next, next.Lo)
	}
	return b, err
}
