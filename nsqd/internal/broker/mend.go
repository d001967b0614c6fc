package broker

import (
	"nsq/internal/protocol"
	"nsq/nsqd/internal/state"
)

// The operations here change single messages for an operator, and are in the
// journal before they return.

// DeleteMessage removes the message with that ID, whatever its state.
func (ch *Channel) DeleteMessage(id protocol.ID) error {
	return ch.mendMessage(id, func(n uint64) bool {
		if !ch.unfinished.Overlaps(n, n+1) {
			return false
		}
		if ch.fresh.Delete(n, n+1)+ch.requeued.Delete(n, n+1)+ch.undefer(n)+ch.dead.Delete(n, n+1) == 0 {
			r := ch.inFlight.byWindow[id-id%windowSize]
			for !r.has(id) || r.number(id) != n {
				r = r.next
			}
			owner := r.owner
			ch.inFlight.take(r, bitOf(id))
			ch.enlist(owner)
		}
		ch.finish(n, n+1)
		return true
	})
}

// RetryMessage makes a deferred or dead message ready. A dead one starts again
// at its first attempt.
func (ch *Channel) RetryMessage(id protocol.ID) error {
	return ch.mendMessage(id, func(n uint64) bool {
		m, _ := ch.deferred.Get(n)
		if ch.undefer(n)+ch.dead.Delete(n, n+1) == 0 {
			return false
		}
		ch.move(n, n+1, m.Until(0))
		return true
	})
}

// mendMessage applies change to each message with that ID, and fails if it
// reports for none that it did anything.
func (ch *Channel) mendMessage(id protocol.ID, change func(number uint64) bool) error {
	numbers, err := ch.source().numbersOf(id)
	if err != nil {
		return diskRefusal(err)
	}
	n, err := ch.mend(func() (changed uint64) {
		for s := range numbers.All() {
			for number := s.Lo; number < s.Hi; number++ {
				if change(number) {
					changed++
				}
			}
		}
		return changed
	})
	if n == 0 && err == nil {
		return ErrMessageNotFound
	}
	return err
}

// RetryDead makes all dead messages ready, and returns how many there were.
func (ch *Channel) RetryDead() (int, error) {
	return ch.mendDead(func(lo, hi uint64) { ch.move(lo, hi, state.Waiting(0)) })
}

// EmptyDead removes all dead messages, and returns how many there were.
func (ch *Channel) EmptyDead() (int, error) { return ch.mendDead(ch.finish) }

func (ch *Channel) mendDead(change func(lo, hi uint64)) (int, error) {
	return ch.mend(func() uint64 {
		defer ch.dead.Clear()
		for s := range ch.dead.All() {
			change(s.Lo, s.Hi)
		}
		return ch.dead.Len()
	})
}

func (ch *Channel) mend(change func() (changed uint64)) (int, error) {
	ch.mu.Lock()
	n := change()
	ch.changed()
	ch.mu.Unlock()
	return int(n), ch.topic.checkpoint()
}
