package broker

import (
	"nsq/internal/diskqueue"
	"nsq/internal/ranges"
)

// A parcel is messages on their way from a topic to its channels.
type parcel struct {
	spans  *ranges.Map[int64] // due times by number
	lo, hi uint64             // the part of spans that is meant
	block  *diskqueue.Block   // the messages, if they are in memory
	stored bool               // they are in the disk queue
	lent   bool               // they stay the topic's until they are finished
}

// pumping reports whether messagePump hands messages on.
func (t *Topic) pumping() bool { return !t.entry.Paused && len(t.channels) > 0 }

// messagePump hands a parcel to every channel, or keeps it while the topic is
// paused or has none. It has no goroutine: whoever brings the messages runs it,
// under the topic's lock.
func (t *Topic) messagePump(p parcel) {
	if !t.pumping() {
		t.keep(p)
		return
	}
	for _, ch := range t.channels {
		ch.receive(p)
	}
}

// keep adds a publish to the backlog.
func (t *Topic) keep(p parcel) {
	room := uint64(ranges.End)
	if t.ephemeral {
		room = t.broker.memoryRoom(t.backlog.Len(), t.policy)
		if room > 0 && !t.held.hold(t.broker.store, p.block) {
			room = 0
		}
	}
	for s := range p.spans.Within(p.lo, p.hi) {
		n := min(s.Len(), room)
		t.backlog.Put(s.Lo, s.Lo+n, s.Value)
		room -= n
		t.droppedCount += int64(s.Len() - n)
	}
	if t.backlog.Min() == p.block.First() {
		t.oldest = ageOf(p.block.Record(0))
	}
	t.trim()
}

// trim drops the oldest of the backlog if the policy says so.
func (t *Topic) trim() {
	for limit := uint64(t.policy.MaxDepth); limit > 0 && t.policy.DropOldest && t.backlog.Len() > limit; {
		s, _ := t.backlog.Seek(0)
		t.droppedCount += t.drop(s.Lo, s.Lo+min(s.Len(), t.backlog.Len()-limit))
	}
}

// pumpBacklog runs messagePump on the backlog, after a change that may have set
// it going.
func (t *Topic) pumpBacklog() {
	if !t.pumping() || t.backlog.Len() == 0 {
		return
	}
	if t.ephemeral {
		for s := range t.held.All() {
			t.messagePump(parcel{spans: &t.backlog, lo: s.Lo, hi: s.Hi, block: s.Value})
		}
		t.drop(0, t.next)
		return
	}
	t.collectLent()
	lent := t.plain == 0
	t.messagePump(parcel{spans: &t.backlog, hi: t.next, stored: true, lent: lent})
	if !lent {
		t.backlog = ranges.Map[int64]{}
	}
}

// collectLent removes from the backlog what ephemeral channels have finished.
func (t *Topic) collectLent() {
	if t.plain == len(t.channels) {
		return
	}
	for _, ch := range t.channels {
		if ch.ephemeral {
			ch.mu.Lock()
			for s := range ch.progress.Finished.All() {
				// Only what is still in the backlog: the rest is a plain channel's now.
				for kept := range t.backlog.Within(s.Lo, s.Hi) {
					t.drop(kept.Lo, kept.Hi)
				}
			}
			ch.progress.Finished.Clear()
			ch.mu.Unlock()
		}
	}
}

// receive takes a parcel from the topic, whose lock the caller holds.
func (ch *Channel) receive(p parcel) {
	b := ch.topic.broker
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if p.block != nil && ch.depth() == 0 {
		ch.oldest = ageOf(p.block.Record(0))
	}
	inMemory := p.block != nil && (ch.ephemeral || !p.stored)
	lost := inMemory && !ch.held.hold(b.store, p.block)
	room := uint64(ranges.End)
	if lost {
		room = 0
	} else if ch.ephemeral && !p.lent {
		room = b.memoryRoom(ch.depth()-ch.fresh.Count(0, ch.lentEnd), ch.policy)
	}
	for s := range p.spans.Within(max(p.lo, ch.lentEnd), p.hi) {
		n := min(s.Len(), room)
		if s.Value != 0 && s.Value*millisecond > b.now() && !lost {
			n = s.Len()
			ch.postpone(s.Lo, s.Hi, 0, s.Value)
		} else {
			ch.fresh.Add(s.Lo, s.Lo+n)
			room -= n
		}
		ch.unfinished.Add(s.Lo, s.Lo+n)
		ch.counts.MessageCount += int64(s.Len())
		ch.counts.DroppedCount += int64(s.Len() - n)
	}
	if p.lent {
		ch.lentEnd = p.hi
	}
	if inMemory {
		ch.held.release(b.store, p.block.First(), p.block.End(), ch.unfinished.Overlaps)
	}
	ch.changed()
}
