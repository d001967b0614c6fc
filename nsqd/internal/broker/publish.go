package broker

import (
	"errors"
	"slices"
	"time"

	"nsq/internal/diskqueue"
	"nsq/internal/protocol"
	"nsq/internal/ranges"
)

// Publish queues all of a batch's messages or none. Once it returns nil, they
// may be answered OK.
func (t *Topic) Publish(batch *Batch) error {
	if batch.block.Size() <= maxMemberBytes {
		if err := t.publishInGroup(batch); err != errAlone {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.publish(batch.block)
}

// publish is Publish under the topic's lock, which it lets go to wait for a sync.
func (t *Topic) publish(block *diskqueue.Block) error {
	if err := t.check(uint64(block.Len())); err != nil || block.Len() == 0 {
		return err
	}
	if err := t.append(block); err != nil {
		return err
	}
	return t.awaitSync()
}

// PublishEach is Publish for a batch of separate publishes, and returns how
// many were queued: a depth limit takes those that fit.
func (t *Topic) PublishEach(batch *Batch) (queued int, err error) {
	if err = t.Publish(batch); err == nil {
		return batch.Len(), nil
	}
	if !errors.Is(err, ErrQueueFull) {
		return 0, err
	}
	for body, delay := range batch.block.Added() {
		single := t.broker.NewBatch()
		if err = single.Add(body, delay); err == nil {
			err = t.Publish(single)
		}
		single.Release()
		if err != nil {
			return queued, err
		}
		queued++
	}
	return queued, nil
}

// check says why n more messages must be refused, if they must.
func (t *Topic) check(n uint64) error {
	switch {
	case t.exiting:
		return ErrExiting
	case t.broker.draining.Load():
		return ErrDraining
	}
	if refuses(t.policy) && !t.pumping() && t.backlog.Len()+n > uint64(t.policy.MaxDepth) {
		return queueFull("topic "+t.name, t.backlog.Len(), n, t.policy)
	}
	for _, ch := range t.channels {
		if refuses(ch.policy) && !ch.ephemeral {
			if depth := ch.lockedDepth(); depth+n > uint64(ch.policy.MaxDepth) {
				return queueFull("channel "+ch.name, depth, n, ch.policy)
			}
		}
	}
	return nil
}

func queueFull(who string, depth, n uint64, p Policy) error {
	return ErrQueueFull.because("%s has a depth of %d, and %d more would pass its policy's max_depth of %d", who, depth, n, p.MaxDepth)
}

// append numbers a block's messages, stores them if anyone needs that, and
// pumps them.
func (t *Topic) append(block *diskqueue.Block) error {
	b := t.broker
	at := b.moment()
	block.Shrink()
	t.lastID = block.Stamp(t.next, at.wall, t.lastID, protocol.FirstID(at.wall, b.cfg.NodeID))
	t.next = block.End() // even if the write fails: a number is never used twice

	p := parcel{spans: &t.arrival, hi: ranges.End, block: block}
	filled := false
	if t.needsDisk(block) {
		var err error
		if filled, err = t.store(block); err != nil && !t.ephemeral {
			return err
		}
		p.stored = err == nil
	}
	t.messageCount += int64(block.Len())
	t.messageBytes += int64(block.BodyBytes())

	t.arrival.Clear()
	for i := range block.Records() {
		r := block.Record(i)
		t.arrival.Put(r.First, r.End, at.due(r.Due))
	}
	if wanted := t.wanted(); p.stored && wanted != ranges.End {
		t.queue.Remember(block, wanted)
	}
	t.messagePump(p)
	if filled {
		t.release(time.Time{})
	}
	return nil
}

// wanted returns the lowest number that a consumer may soon read from the disk
// queue, or ranges.End if there is no such consumer.
func (t *Topic) wanted() uint64 {
	lowest := uint64(ranges.End)
	for _, ch := range t.channels {
		if !ch.ephemeral && ch.consuming.Load() {
			lowest = min(lowest, ch.lowest.Load(), t.next)
		}
	}
	return lowest
}

// needsDisk reports whether the block must be written. Ephemeral channels do
// without, and so do an ephemeral topic's plain ones until they overflow.
func (t *Topic) needsDisk(block *diskqueue.Block) bool {
	if !t.ephemeral {
		return t.plain > 0 || !t.pumping()
	}
	b := t.broker
	return !t.keeping() && (!b.store.CanHold(block) || slices.ContainsFunc(t.channels, func(ch *Channel) bool {
		return !ch.ephemeral && ch.lockedDepth()+uint64(block.Len()) > b.memQueueSize()
	}))
}

func (t *Topic) store(block *diskqueue.Block) (filled bool, err error) {
	b := t.broker
	if b.overDiskLimit() {
		return false, ErrDiskFull.because("%d bytes are stored, and --max-disk-bytes is %d", b.store.DiskBytes(), b.cfg.MaxDiskBytes)
	}
	if !t.ephemeral {
		err = b.ceiling.cover(t.lastID)
	}
	if err == nil {
		filled, err = t.queue.Append(block)
	}
	return filled, diskRefusal(err)
}

func (b *Broker) overDiskLimit() bool {
	return b.cfg.MaxDiskBytes > 0 && b.store.DiskBytes() > b.cfg.MaxDiskBytes
}

// memQueueSize returns how many messages may wait in memory alone.
func (b *Broker) memQueueSize() uint64 {
	if b.cfg.MemQueueSize == 0 {
		return 1000
	}
	return uint64(b.cfg.MemQueueSize)
}
