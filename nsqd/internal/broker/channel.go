package broker

import (
	"sync"
	"sync/atomic"

	"nsq/internal/fifo"
	"nsq/internal/pqueue"
	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/nsqd/internal/state"
)

// A Channel shares its copy of a topic's messages among its consumers.
type Channel struct {
	topic     *Topic
	id        uint64
	name      string
	ephemeral bool
	durable   bool // neither it nor its topic is ephemeral

	nextDue   atomic.Int64  // the earliest deadline, for queueScanLoop
	lowest    atomic.Uint64 // its first unfinished number, for the topic's cache
	consuming atomic.Bool   // it has consumers
	readMu    sync.Mutex    // held during a disk read, so that consumers share it

	mu sync.Mutex // guards the fields below
	// These three change under the topic's lock too, so either is enough to read them.
	entry   state.Entry
	policy  Policy // the one in force
	exiting bool

	// Each unfinished message is in exactly one of the five after it.
	unfinished ranges.Set
	fresh      ranges.Set             // not delivered yet: the cursor
	requeued   ranges.Map[state.Mark] // waiting again, or after a delay
	inFlight   inFlight
	deferred   ranges.Map[state.Mark]
	dead       ranges.Map[state.Mark]

	deferredHeap pqueue.Queue[uint64] // where each range of deferred starts, and some that have gone
	held         heldBlocks
	lentEnd      uint64         // the topic's backlog below this number is on loan
	progress     state.Progress // since the last checkpoint

	consumers []*Consumer
	ready     [localities]fifo.List[*Consumer] // those that may have room, longest idle first
	granted   uint64                           // the sum of the consumers' grants
	turn      turn
	unread    bool // a read failed, and queueScanLoop is to try again

	oldest  knownAge
	latency *latencyWindow // nil until a sample is taken
	counts  ChannelCounts
}

func (t *Topic) newChannel(entry state.Entry) *Channel {
	ch := &Channel{topic: t, id: entry.ID, name: entry.Name, ephemeral: protocol.Ephemeral(entry.Name), entry: entry}
	ch.durable = !ch.ephemeral && !t.ephemeral
	ch.nextDue.Store(pqueue.Never)
	ch.policy, _ = t.broker.policyFor(entry.Policy, t.name, ch.name)
	return ch
}

// depth returns how many messages are waiting.
func (ch *Channel) depth() uint64 { return ch.fresh.Len() + ch.requeued.Len() }

func (ch *Channel) lockedDepth() uint64 {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	return ch.depth()
}

// changed ends every transition: it applies the depth limit, puts consumers to
// work, and tells queueScanLoop when to look again.
func (ch *Channel) changed() {
	if limit := uint64(ch.policy.MaxDepth); limit > 0 && ch.policy.DropOldest {
		for ch.depth() > limit {
			s := ch.oldestWaiting()
			ch.dropWaiting(s.Lo, s.Lo+min(s.Len(), ch.depth()-limit))
		}
	}
	ch.dispatch()
	if lowest := ch.unfinished.Min(); lowest != ch.lowest.Load() {
		ch.lowest.Store(lowest)
	}
	due := min(ch.inFlight.heap.Min(), ch.deferredHeap.Min())
	if ch.unread {
		due = 0
	}
	if due != ch.nextDue.Load() {
		ch.nextDue.Store(due)
	}
}

// oldestWaiting returns the first range of waiting messages, which may be empty.
func (ch *Channel) oldestWaiting() ranges.Range {
	if s, ok := ch.requeued.Seek(0); ok && s.Lo < ch.fresh.Min() {
		return ranges.Range{Lo: s.Lo, Hi: s.Hi}
	}
	s, _ := ch.fresh.Seek(0)
	return s
}

// finish ends messages that the caller has taken out of their state.
func (ch *Channel) finish(lo, hi uint64) {
	ch.forget(lo, hi)
	if ch.durable || lo < ch.lentEnd {
		ch.progress.Finish(lo, hi)
	}
}

func (ch *Channel) forget(lo, hi uint64) {
	ch.unfinished.Delete(lo, hi)
	ch.held.release(ch.topic.broker.store, lo, hi, ch.unfinished.Overlaps)
}

// dropWaiting drops and counts the waiting messages between lo and hi. Those on
// loan go back to the topic.
func (ch *Channel) dropWaiting(lo, hi uint64) {
	drop := func(lo, hi uint64) {
		ch.counts.DroppedCount += int64(ch.fresh.Delete(lo, hi) + ch.requeued.Delete(lo, hi))
		if ch.ephemeral {
			ch.forget(lo, hi)
		} else {
			ch.finish(lo, hi)
		}
	}
	for s := range ch.fresh.Within(lo, hi) {
		drop(s.Lo, s.Hi)
	}
	for s := range ch.requeued.Within(lo, hi) {
		drop(s.Lo, s.Hi)
	}
}

// postpone defers messages that have had so many deliveries until a due time.
func (ch *Channel) postpone(lo, hi uint64, deliveries uint16, due int64) {
	ch.deferred.Put(lo, hi, state.Waiting(deliveries).Until(due))
	ch.watchDeferred(lo)
}

// watchDeferred puts n in the deferred heap if a range starts there.
func (ch *Channel) watchDeferred(n uint64) {
	if s, ok := ch.deferred.Seek(n - 1); ok && s.Lo == n-1 && s.Hi > n {
		return
	}
	if m, ok := ch.deferred.Get(n); ok {
		ch.deferredHeap.Push(m.Due()*millisecond, n)
	}
}

// undefer takes one message out of deferred, and returns how many that was.
func (ch *Channel) undefer(n uint64) uint64 {
	removed := ch.deferred.Delete(n, n+1)
	if removed > 0 {
		ch.watchDeferred(n + 1)
	}
	return removed
}

// place puts messages that the caller has taken out of their state in the one
// that m describes.
func (ch *Channel) place(lo, hi uint64, m state.Mark) {
	switch {
	case m.IsDead():
		ch.dead.Put(lo, hi, m)
	case m.Due() != 0:
		ch.postpone(lo, hi, m.Deliveries(), m.Due())
	default:
		ch.requeued.Put(lo, hi, m)
	}
}

// move is place for a change that the journal must learn of.
func (ch *Channel) move(lo, hi uint64, m state.Mark) {
	ch.place(lo, hi, m)
	if ch.durable {
		ch.progress.Marks.Put(lo, hi, m)
	}
}

// putBack ends a delivery that failed. The messages are due again then, or at
// once for 0, unless they have used up their attempts.
func (ch *Channel) putBack(lo, hi uint64, deliveries uint16, due int64) {
	if limit := ch.policy.MaxAttempts; limit > 0 && int(deliveries) >= limit {
		ch.move(lo, hi, state.Dead(deliveries))
	} else {
		ch.move(lo, hi, state.Waiting(deliveries).Until(due))
	}
}

// update stores an edit of the channel's entry. The caller holds the topic's
// lock and not the channel's.
func (ch *Channel) update(edit func(*state.Entry)) error {
	if ch.exiting {
		return ErrExiting
	}
	entry := ch.entry
	edit(&entry)
	if !ch.ephemeral {
		if err := ch.topic.put(entry); err != nil {
			return err
		}
	}
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.entry = entry
	ch.applyPolicy()
	return nil
}

// SetPaused stops or resumes deliveries.
func (ch *Channel) SetPaused(paused bool) error {
	ch.topic.mu.Lock()
	defer ch.topic.mu.Unlock()
	return ch.update(func(e *state.Entry) { e.Paused = paused })
}

// Empty drops every message, whatever its state.
func (ch *Channel) Empty() error {
	t := ch.topic
	t.mu.Lock()
	defer t.mu.Unlock()
	t.collectLent()
	if err := ch.update(func(e *state.Entry) { e.Floor = t.handed() }); err != nil {
		return err
	}
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.clear()
	ch.changed()
	return nil
}

func (ch *Channel) clear() {
	for ch.inFlight.heap.Len() > 0 {
		r := ch.inFlight.heap.Peek()
		ch.inFlight.take(r, r.live)
	}
	for _, c := range ch.consumers {
		ch.enlist(c)
	}
	ch.forget(0, ranges.End)
	ch.fresh.Clear()
	ch.requeued.Clear()
	ch.deferred.Clear()
	ch.deferredHeap.Clear()
	ch.dead.Clear()
	ch.progress = state.Progress{}
}

// Delete removes the channel and its messages, and closes its consumers.
func (ch *Channel) Delete() error {
	return ch.topic.deleteChannelIf(ch, func() bool { return true })
}

func (ch *Channel) shut() {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.exiting = true
	ch.clear()
	ch.changed()
	for _, c := range ch.consumers {
		c.sink.Close()
	}
}
