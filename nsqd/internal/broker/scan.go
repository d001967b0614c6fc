package broker

import (
	"context"
	"sync"
	"time"
)

const (
	queueScanInterval = 100 * time.Millisecond

	// queueScanDirtyPercent is the share of a round that must have had work for
	// the next to follow at once.
	queueScanDirtyPercent = 25

	// expireSlice is how many heap entries are handled in one hold of the lock.
	expireSlice = 1024
)

// queueScanLoop returns timed-out and deferred messages to their channels.
func (b *Broker) queueScanLoop(ctx context.Context) {
	for range ticks(ctx, queueScanInterval) {
		b.queueScan()
	}
}

// queueScan gives channels to the workers, a round at a time. Rounds are filled
// with channels that are due, so none waits for a lucky draw.
func (b *Broker) queueScan() {
	var due []*Channel
	now := b.now()
	for _, t := range b.topics() {
		for _, ch := range t.channelList() {
			if ch.nextDue.Load() <= now {
				due = append(due, ch)
			}
		}
	}
	for size, again := b.cfg.ScanSelectionCount, true; again; {
		round := due[:min(size, len(due))]
		due = due[len(round):]
		var workers sync.WaitGroup
		for first, n := 0, min(b.cfg.ScanWorkers, len(round)); first < n; first++ {
			workers.Go(func() {
				for i := first; i < len(round); i += n {
					for round[i].expire(b.now()) {
					}
				}
			})
		}
		workers.Wait()
		again = 100*len(round) > queueScanDirtyPercent*size
	}
}

// expire handles some of what is due at now, and reports whether there is more.
func (ch *Channel) expire(now int64) (more bool) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	defer ch.changed()
	ch.unread = false
	for range expireSlice {
		switch {
		case ch.inFlight.heap.Min() <= now:
			r := ch.inFlight.heap.Peek()
			owner, before := r.owner, ch.inFlight.count
			ch.recall(r)
			owner.timeoutCount += before - ch.inFlight.count
			ch.counts.TimeoutCount += before - ch.inFlight.count
		case ch.deferredHeap.Min() <= now:
			if s, ok := ch.deferred.Seek(ch.deferredHeap.Pop()); ok && s.Value.Due()*millisecond <= now {
				ch.deferred.Delete(s.Lo, s.Hi)
				ch.place(s.Lo, s.Hi, s.Value.Until(0))
			}
		default:
			return false
		}
	}
	return true
}
