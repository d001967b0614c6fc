package broker

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"nsq/internal/fifo"
	"nsq/internal/vfs"
)

// syncState is how far a topic is from surviving power loss. The topic's lock
// guards it.
type syncState struct {
	safe    uint64 // every message below this number is synced or finished
	claimed uint64 // a sync has begun for the messages below this number
	mark    uint64 // the topic's next number at the last timed round

	watched bool // it is in syncer.watched
	queued  [lanes]bool

	done     sync.Cond // a sync has ended
	failures int
	err      error // of the last failure
}

// exposed returns a bound on how many unfinished messages are unsynced. It
// looks at the channels only if the plain count reaches enough.
func (t *Topic) exposed(enough uint64) uint64 {
	s := &t.sync
	if t.ephemeral {
		return 0
	}
	if t.next-s.safe < enough {
		return t.next - s.safe
	}
	lowest, total := t.next, t.backlog.Count(s.safe, t.next)
	if first, ok := t.backlog.Seek(s.safe); ok {
		lowest = first.Lo
	}
	t.eachPlain(func(ch *Channel) bool {
		if first, ok := ch.unfinished.Seek(s.safe); ok {
			lowest, total = min(lowest, first.Lo), total+ch.unfinished.Count(first.Lo, t.next)
		}
		return true
	})
	s.safe = lowest
	return min(t.next-lowest, total)
}

// eachPlain calls visit with each plain channel, locked, until it returns false.
// It reports whether it got through.
func (t *Topic) eachPlain(visit func(*Channel) bool) bool {
	for _, ch := range t.channels {
		if !ch.ephemeral {
			ch.mu.Lock()
			more := visit(ch)
			ch.mu.Unlock()
			if !more {
				return false
			}
		}
	}
	return true
}

// awaitSync returns once the messages so far may be answered OK. A sync starts
// when half the allowance is used, so that publishers rarely wait for it.
func (t *Topic) awaitSync() error {
	syncer, s := &t.broker.syncer, &t.sync
	exposed := t.exposed(syncer.early)
	if exposed > 0 && !s.watched {
		syncer.watch(t)
	}
	if exposed >= syncer.early {
		syncer.submit(urgent, t)
	}
	if exposed < syncer.allowance {
		return nil
	}
	for goal, failures := t.next-syncer.allowance+1, s.failures; s.safe < goal; s.done.Wait() {
		if s.failures != failures {
			return diskRefusal(s.err)
		}
		if t.exiting {
			return ErrExiting
		}
		syncer.submit(urgent, t)
	}
	return nil
}

// syncNow syncs the topic's unfinished messages, after the catalog entries that
// say who is owed them.
func (t *Topic) syncNow() error {
	b, s := t.broker, &t.sync
	t.mu.Lock()
	end, rev, needed := t.next, t.rev, t.exposed(0) > 0
	if needed {
		s.claimed = end
	}
	t.mu.Unlock()

	var err error
	if needed {
		start := time.Now()
		if err = b.state.SyncCatalog(rev); err == nil {
			err = t.queue.Sync()
		}
		if b.cfg.ObserveSync != nil {
			b.cfg.ObserveSync(time.Since(start))
		}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		s.safe = max(s.safe, end)
	} else {
		s.failures, s.err = s.failures+1, err
	}
	return err
}

// Syncs that publishers may be waiting for do not queue behind timed ones.
type lane int

const (
	urgent lane = iota
	timed
	lanes
)

// A syncer runs all of a node's syncs of messages, a bounded number at once.
type syncer struct {
	broker    *Broker
	allowance uint64        // unsynced messages at which OK must wait
	early     uint64        // unsynced messages at which a sync starts
	period    time.Duration // between timed rounds
	late      atomic.Int64
	running   sync.WaitGroup

	mu      sync.Mutex // guards the fields below; taken after Topic.mu
	watched []*Topic   // those that may have unsynced messages
	queues  [lanes]fifo.List[syncRequest]
	workers [lanes]int
}

type syncRequest struct {
	topic *Topic
	made  int64
}

func (s *syncer) init(b *Broker) {
	s.broker = b
	s.allowance = max(uint64(b.cfg.MemQueueSize)+uint64(b.cfg.SyncEvery), 1)
	s.early = (s.allowance + 1) / 2
	// A message is picked up by the second round after it, which leaves half of
	// the time-out for the sync itself.
	s.period = max(b.cfg.SyncTimeout/4, time.Millisecond)
}

// watch makes the timed rounds look at t, whose lock the caller holds.
func (s *syncer) watch(t *Topic) {
	t.sync.watched = true
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched = append(s.watched, t)
}

// startTimed queues a sync of each topic that has an unfinished, unsynced
// message from before the last round.
func (s *syncer) startTimed() {
	s.mu.Lock()
	topics := s.watched
	s.watched = nil
	s.mu.Unlock()
	for _, t := range topics {
		if t.mu.TryLock() {
			s.review(t)
			continue
		}
		s.running.Go(func() { // one topic's slow write must not hold up the others
			t.mu.Lock()
			s.review(t)
		})
	}
}

// review is startTimed for one topic. It releases the topic's lock.
func (s *syncer) review(t *Topic) {
	defer t.mu.Unlock()
	t.sync.watched = false
	if t.exposed(0) == 0 {
		return
	}
	if t.sync.safe < t.sync.mark {
		s.submit(timed, t)
	}
	t.sync.mark = t.next
	s.watch(t)
}

// submit queues a sync of t, whose lock the caller holds, unless one is queued
// or running in that lane.
func (s *syncer) submit(l lane, t *Topic) {
	if t.sync.queued[l] || t.exiting {
		return
	}
	t.sync.queued[l] = true
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues[l].Push(syncRequest{t, s.broker.now()})
	if s.workers[l] < s.broker.env.syncWorkers {
		s.workers[l]++
		s.running.Go(func() { s.work(l) })
	}
}

func (s *syncer) work(l lane) {
	for {
		s.mu.Lock()
		if s.queues[l].Len() == 0 {
			s.workers[l]--
			s.mu.Unlock()
			return
		}
		request := s.queues[l].Pop()
		s.mu.Unlock()

		t := request.topic
		err := t.syncNow()
		if err != nil {
			s.broker.cfg.Log.Error("failed to sync messages; will retry", "topic", t.name, "err", err)
		}
		if l == timed && s.broker.now()-request.made > 2*int64(s.period) {
			s.late.Add(1)
		}
		t.mu.Lock()
		t.sync.queued[l] = false
		if l == urgent && err == nil && t.exposed(s.early) >= s.early {
			s.submit(urgent, t)
		}
		t.sync.done.Broadcast()
		t.mu.Unlock()
	}
}

// lag returns how long the oldest timed sync has been waiting to start.
func (s *syncer) lag() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if waiting := s.queues[timed].Items(); len(waiting) > 0 {
		return time.Duration(s.broker.now() - waiting[0].made)
	}
	return 0
}

// syncState syncs the catalog and the journal, and keeps the ID ceiling ahead.
func (b *Broker) syncState() error {
	if vfs.IsFull(b.Health()) { // no IDs are issued, and the space is better used
		return b.state.Sync()
	}
	return errors.Join(b.renewCeiling(), b.state.MendCatalog(), b.state.Sync())
}
