package broker

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"nsq/internal/ranges"
)

const (
	tidyPeriod  = 250 * time.Millisecond
	sweepPeriod = time.Second // for the parts of tidy that cost more
)

// tidy gives back the disk space and the memory that nobody needs any more, and
// mends what a failed write or sync left.
func (b *Broker) tidy() error {
	now := time.Now()
	sweep := now.Sub(b.lastSweep) >= sweepPeriod
	err := b.removeDoomed()
	for _, t := range b.topics() {
		t.dropExpired()
		t.mu.Lock()
		t.release(now)
		t.mu.Unlock()
		err = cmp.Or(err, t.queue.Tidy(now))
		if sweep {
			err = cmp.Or(err, t.queue.Compact(now, topicNeeds{t}))
		}
	}
	if sweep {
		b.store.Maintain()
		b.lastSweep = now
	}
	return err
}

// release lets the queue drop the segments that neither the backlog nor a plain
// channel needs. The caller holds the topic's lock.
func (t *Topic) release(now time.Time) {
	b := t.broker
	t.queue.Release(now, b.Health() != nil || b.overDiskLimit(), func(lo, hi uint64) bool {
		return t.backlog.Overlaps(lo, hi) || !t.eachPlain(func(ch *Channel) bool { return !ch.unfinished.Overlaps(lo, hi) })
	})
}

// topicNeeds is a diskqueue.Needs.
type topicNeeds struct{ *Topic }

func (t topicNeeds) Weigh(lo, hi uint64) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	weight := t.backlog.Count(lo, hi)
	t.eachPlain(func(ch *Channel) bool {
		weight += ch.unfinished.Count(lo, hi)
		return true
	})
	return weight
}

func (t topicNeeds) Collect(set *ranges.Set, lo, hi uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for s := range t.backlog.Within(lo, hi) {
		set.Add(s.Lo, s.Hi)
	}
	t.eachPlain(func(ch *Channel) bool {
		for s := range ch.unfinished.Within(lo, hi) {
			set.Add(s.Lo, s.Hi)
		}
		return set.Len() < hi-lo
	})
}

// removeDoomed removes deleted topics' files. Until that is synced the catalog
// keeps their deletion, or a restart would rebuild them from those files.
func (b *Broker) removeDoomed() (err error) {
	b.adminMu.Lock()
	doomed := b.doomed
	b.doomed = nil
	b.adminMu.Unlock()

	var removed []*Topic
	doomed = slices.DeleteFunc(doomed, func(t *Topic) bool {
		failure := t.queue.Destroy()
		err = cmp.Or(err, failure)
		if failure == nil && !t.ephemeral {
			removed = append(removed, t)
		}
		return failure == nil
	})
	if len(removed) > 0 {
		if failure := b.store.SyncNames(); failure != nil {
			err, doomed, removed = errors.Join(err, failure), append(doomed, removed...), nil
		}
	}
	for _, t := range removed {
		b.state.Forget(t.id)
	}

	b.adminMu.Lock()
	defer b.adminMu.Unlock()
	b.doomed = append(b.doomed, doomed...)
	return err
}
