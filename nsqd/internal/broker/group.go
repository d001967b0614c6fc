package broker

import (
	"errors"
	"runtime"
	"sync"

	"nsq/internal/diskqueue"
)

// An append costs much the same for one small message as for a hundred. So
// small publishes that reach a topic together are appended as one, by the first.
const (
	maxMemberBytes = 4 << 10 // a larger batch is worth an append of its own
	maxMembers     = 64

	// Yielding lets the other connections that have input join, and is wasted if
	// there are none. So after a group of one, this many leaders do without.
	soloRun = 64
)

// A group is the batches that are waiting for its first to append them all.
type group struct {
	mu      sync.Mutex // guards the fields below; taken after Topic.mu
	members []*Batch
	solo    int // leaders that are yet to go without yielding
}

// errAlone tells a member of a group to publish its batch by itself.
var errAlone = errors.New("not published with its group")

// publishInGroup is Publish for a small batch.
func (t *Topic) publishInGroup(batch *Batch) error {
	switch ahead, yield := t.group.join(batch); {
	case ahead == maxMembers:
		return errAlone
	case ahead > 0:
		batch.led.Wait()
		return batch.outcome
	case yield:
		runtime.Gosched()
	}
	return t.lead(batch)
}

// join adds batch unless the group is full. It returns how many are ahead of it,
// and whether a leader is to yield.
func (g *group) join(batch *Batch) (ahead int, yield bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch ahead = len(g.members); {
	case ahead == 0:
		g.members = append(batch.members[:0], batch)
	case ahead < maxMembers:
		batch.led.Add(1)
		g.members = append(g.members, batch)
	}
	return ahead, g.solo == 0
}

// lead publishes the group of which batch is the first, and tells the others.
func (t *Topic) lead(batch *Batch) (err error) {
	err = errAlone // should it panic, which HTTP survives
	defer func() {
		for _, member := range batch.members[1:] {
			member.outcome = err
			member.led.Done()
		}
		clear(batch.members)
	}()
	t.mu.Lock()
	defer t.mu.Unlock()
	batch.members = t.group.close()
	return t.publishMerged(batch.members)
}

// close ends the group and returns its members.
func (g *group) close() (members []*Batch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	members, g.members = g.members, nil
	switch {
	case len(members) > 1:
		g.solo = 0
	case g.solo == 0:
		g.solo = soloRun
	default:
		g.solo--
	}
	return members
}

func (t *Topic) publishMerged(members []*Batch) error {
	if len(members) == 1 {
		return t.publish(members[0].block)
	}
	merged := diskqueue.NewBlock()
	defer merged.Release()
	for _, member := range members {
		for body, delay := range member.block.Added() {
			copy(merged.Add(len(body), delay), body)
		}
	}
	err := t.publish(merged)
	if errors.Is(err, ErrQueueFull) { // some of them may fit
		return errAlone
	}
	return err
}
