package broker

import (
	"time"

	"nsq/internal/ranges"
	"nsq/nsqd/internal/state"
)

// checkpointPeriod is about how much progress a crash forgets.
const checkpointPeriod = 250 * time.Millisecond

// checkpoint writes to the journal what has changed since the last one, and now
// and then replaces the journal.
func (b *Broker) checkpoint() error {
	b.journalMu.Lock()
	defer b.journalMu.Unlock()
	if err := b.recordChanges(b.topics()); err != nil {
		return err
	}
	if !b.journalFresh || b.state.Bloated() {
		// A failure loses nothing, and a full disk may well cause one.
		if err := b.replaceJournal(); err != nil && b.Health() == nil {
			return err
		}
	}
	return nil
}

// checkpoint journals the topic's changes now, so that they can be answered.
func (t *Topic) checkpoint() error {
	t.broker.journalMu.Lock()
	defer t.broker.journalMu.Unlock()
	return diskRefusal(t.broker.recordChanges([]*Topic{t}))
}

func (b *Broker) recordChanges(topics []*Topic) error {
	var update state.Update
	for _, t := range topics {
		t.describeChanges(&update)
	}
	if b.state.Record(&update) != nil || b.state.Stale() {
		return b.replaceJournal()
	}
	return nil
}

func (b *Broker) replaceJournal() error {
	var update state.Update
	for _, t := range b.topics() {
		t.describeAll(&update)
	}
	err := b.state.Replace(&update)
	b.journalFresh = b.journalFresh || err == nil
	return err
}

// describeChanges adds to u what the topic and its channels have done since the
// last call.
func (t *Topic) describeChanges(u *state.Update) {
	if t.ephemeral {
		return
	}
	t.mu.Lock()
	t.collectLent()
	for s := range t.dropped.All() {
		u.Finish(t.id, s.Lo, s.Hi)
	}
	t.dropped.Clear()
	channels := t.channels
	t.mu.Unlock()

	for _, ch := range channels {
		if ch.durable {
			ch.describeChanges(u)
		}
	}
}

func (ch *Channel) describeChanges(u *state.Update) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.describeMarks(u, &ch.progress.Marks)
	for s := range ch.progress.Finished.All() {
		u.Finish(ch.id, s.Lo, s.Hi)
	}
	ch.progress.Marks.Clear()
	ch.progress.Finished.Clear()
	if ch.inFlight.unlogged {
		for r := range ch.inFlight.heap.All() {
			if !r.journalled {
				ch.describeRun(u, r)
			}
			r.journalled = true
		}
		ch.inFlight.unlogged = false
	}
}

// describeAll adds to u the whole progress of the topic and its channels.
func (t *Topic) describeAll(u *state.Update) {
	if t.ephemeral {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for s := range t.backlog.Gaps(t.handed(), t.next) {
		u.Finish(t.id, s.Lo, s.Hi)
	}
	t.eachPlain(func(ch *Channel) bool {
		for s := range ch.unfinished.Gaps(0, t.handed()) {
			u.Finish(ch.id, s.Lo, s.Hi)
		}
		ch.describeMarks(u, &ch.requeued)
		ch.describeMarks(u, &ch.deferred)
		ch.describeMarks(u, &ch.dead)
		for r := range ch.inFlight.heap.All() {
			ch.describeRun(u, r)
		}
		return true
	})
}

func (ch *Channel) describeMarks(u *state.Update, marks *ranges.Map[state.Mark]) {
	if marks.Len() == 0 {
		return
	}
	at := ch.topic.broker.moment()
	for s := range marks.All() {
		if s.Value.Deliveries() == 0 && s.Value.Due() != 0 {
			continue // the delay of a publish is in its record
		}
		u.Mark(ch.id, s.Lo, s.Hi, s.Value.Until(ceilMs(at.unixNano(s.Value.Due()))))
	}
}

// describeRun records the attempt. After a restart the messages are waiting.
func (ch *Channel) describeRun(u *state.Update, r *run) {
	for s := range r.numbers() {
		u.Mark(ch.id, s.Lo, s.Hi, state.Waiting(r.attempts))
	}
}
