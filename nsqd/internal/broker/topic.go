package broker

import (
	"slices"
	"sync"
	"sync/atomic"

	"nsq/internal/diskqueue"
	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/nsqd/internal/state"
)

// firstNumber is that of a topic's first message.
const firstNumber = 1

// A Topic takes publishes and hands them to its channels.
type Topic struct {
	broker    *Broker
	id        uint64
	name      string
	ephemeral bool
	queue     *diskqueue.Queue
	deleted   atomic.Bool
	listed    atomic.Pointer[[]*Channel] // a copy of channels
	group     group

	mu       sync.Mutex // guards the fields below, and is held during an append
	entry    state.Entry
	rev      uint64 // of its latest change to the catalog
	policy   Policy // the one in force
	syncOwed bool   // the catalog must be synced before its next change
	exiting  bool
	channels []*Channel // in order of creation; elements are never overwritten
	byName   map[string]*Channel
	plain    int // how many of the channels are not ephemeral

	next    uint64 // the next message's number
	lastID  protocol.ID
	arrival ranges.Map[int64] // the publish being pumped: due times by number
	backlog ranges.Map[int64] // what no plain channel has been handed, likewise
	held    heldBlocks        // an ephemeral topic's backlog
	dropped ranges.Set        // what has left the backlog for no channel, until journalled
	oldest  knownAge
	sync    syncState

	messageCount, messageBytes, droppedCount int64
}

// newTopic returns a topic that is not known to the broker yet. queue is nil
// unless the topic has files.
func (b *Broker) newTopic(entry state.Entry, queue *diskqueue.Queue) *Topic {
	t := &Topic{
		broker: b, id: entry.ID, name: entry.Name, ephemeral: protocol.Ephemeral(entry.Name),
		queue: queue, entry: entry, next: max(entry.Floor, firstNumber), lastID: b.ceiling.start,
	}
	if queue == nil {
		t.queue = b.store.NewQueue(t.id, t.name, t.ephemeral)
	}
	t.sync.done.L = &t.mu
	t.policy, _ = b.policyFor(entry.Policy, t.name, "")
	return t
}

// keeping reports whether messages stay in the backlog, as far as plain
// channels are concerned.
func (t *Topic) keeping() bool { return t.entry.Paused || t.plain == 0 }

// handed returns the first number that has not been handed to plain channels.
func (t *Topic) handed() uint64 {
	if t.keeping() {
		return t.entry.Floor
	}
	return t.next
}

// put stores changes to the topic's and its plain channels' entries.
func (t *Topic) put(change ...state.Entry) error {
	if t.exiting {
		return ErrExiting
	}
	if t.ephemeral {
		return nil
	}
	if t.syncOwed {
		if err := t.broker.state.SyncCatalog(t.rev); err != nil {
			return diskRefusal(err)
		}
		t.syncOwed = false
	}
	rev, err := t.broker.state.Put(change...)
	t.rev = max(t.rev, rev)
	return diskRefusal(err)
}

// update stores an edit of the topic's entry, together with others.
func (t *Topic) update(edit func(*state.Entry), others ...state.Entry) error {
	entry := t.entry
	entry.Floor = t.handed()
	edit(&entry)
	if err := t.put(append(others, entry)...); err != nil {
		return err
	}
	t.entry = entry
	return nil
}

func (t *Topic) announce(hook func(topic, channel string), event, channel string) {
	if channel == "" {
		t.broker.cfg.Log.Info("topic "+event, "topic", t.name)
	} else {
		t.broker.cfg.Log.Info("channel "+event, "topic", t.name, "channel", channel)
	}
	hook(t.name, channel)
}

// SetPaused stops or resumes the handing of messages to channels.
func (t *Topic) SetPaused(paused bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A power loss can undo an unpause and keep a channel that was created after
	// it. That channel is about to be owed messages from below its floor.
	for _, ch := range t.channels {
		if ch.durable && ch.entry.Floor > t.handed() {
			if err := ch.update(func(e *state.Entry) { e.Floor = t.handed() }); err != nil {
				return err
			}
		}
	}
	err := t.update(func(e *state.Entry) { e.Paused = paused })
	t.pumpBacklog()
	return err
}

// Empty drops the topic's own backlog.
func (t *Topic) Empty() error {
	t.mu.Lock()
	err := t.update(func(e *state.Entry) { e.Emptied = [2]uint64{e.Floor, t.next} })
	if err == nil {
		t.drop(t.entry.Floor, t.next)
	}
	t.mu.Unlock()
	if err != nil {
		return err
	}
	return t.checkpoint() // the entry remembers only the last empty
}

// drop removes messages from the backlog for good, and returns how many.
func (t *Topic) drop(lo, hi uint64) int64 {
	n := t.backlog.Delete(lo, hi)
	if t.ephemeral {
		t.held.release(t.broker.store, lo, hi, t.backlog.Overlaps)
	} else if n > 0 {
		t.dropped.Add(lo, hi)
	}
	return int64(n)
}

// Delete removes the topic, its channels and their messages.
func (t *Topic) Delete() error { return t.deleteIf(func() bool { return true }) }

// Deleted reports whether the topic is gone, so that its name must be looked up again.
func (t *Topic) Deleted() bool { return t.deleted.Load() }

func (t *Topic) deleteIf(condition func() bool) error {
	b := t.broker
	b.adminMu.Lock()
	defer b.adminMu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if !condition() {
		return nil
	}
	if err := t.put(state.Entry{ID: t.id, Deleted: true}); err != nil {
		return err
	}
	t.exiting = true
	t.deleted.Store(true)
	for _, ch := range t.channels {
		t.shut(ch)
	}
	t.setChannels(nil)
	t.byName, t.plain = nil, 0
	t.drop(0, t.next)
	t.sync.done.Broadcast()
	b.unregister(t)
	b.doomed = append(b.doomed, t)
	t.announce(b.cfg.Deleted, "deleted", "")
	return nil
}

// close syncs and closes the topic's files at a stop.
func (t *Topic) close() error {
	if t.ephemeral {
		return t.queue.Destroy()
	}
	defer t.queue.Close()
	if t.syncNow() != nil {
		t.queue.Compact(t.broker.opened, topicNeeds{t}) // copies a file whose sync failed
		return t.syncNow()
	}
	return nil
}

// channelList returns the channels without waiting for the topic's lock.
func (t *Topic) channelList() []*Channel {
	if list := t.listed.Load(); list != nil {
		return *list
	}
	return nil
}

func (t *Topic) setChannels(list []*Channel) {
	t.channels = list
	t.listed.Store(&list)
}

// FindChannel returns the channel of that name, or ErrChannelNotFound.
func (t *Topic) FindChannel(name string) (*Channel, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if ch := t.byName[name]; ch != nil {
		return ch, nil
	}
	return nil, ErrChannelNotFound
}

// Channel returns the channel of that valid name, and creates it if need be.
func (t *Topic) Channel(name string) (*Channel, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.channel(name)
}

func (t *Topic) channel(name string) (*Channel, error) {
	if t.exiting {
		return nil, ErrExiting
	}
	if ch := t.byName[name]; ch != nil {
		return ch, nil
	}
	ch := t.newChannel(t.channelEntry(name))
	if err := ch.update(func(*state.Entry) {}); err != nil {
		return nil, err
	}
	if ch.durable && t.backlog.Min() < t.sync.claimed {
		// The channel is owed messages that are synced already, so its creation
		// must be too. Should it be lost the messages are the backlog again, unless
		// a later change outlasts it.
		t.syncOwed = t.broker.state.SyncCatalog(t.rev) != nil
	}
	t.collectLent()
	t.add(ch)
	t.announce(t.broker.cfg.Created, "created", name)
	t.pumpBacklog()
	return ch, nil
}

func (t *Topic) channelEntry(name string) state.Entry {
	return state.Entry{ID: t.broker.newID(), Topic: t.id, Name: name, Floor: t.handed()}
}

func (t *Topic) add(ch *Channel) {
	if t.byName == nil {
		t.byName = map[string]*Channel{}
	}
	t.setChannels(append(t.channels, ch))
	t.byName[ch.name] = ch
	if !ch.ephemeral {
		t.plain++
	}
}

// deleteChannelIf removes ch, and then the topic if that is ephemeral and has
// no channel left.
func (t *Topic) deleteChannelIf(ch *Channel, condition func() bool) error {
	t.mu.Lock()
	deleted := false
	var err error
	if t.byName[ch.name] == ch && condition() {
		err = t.remove(ch)
		deleted = err == nil
	}
	t.mu.Unlock()
	if deleted && t.ephemeral {
		return t.deleteIf(func() bool { return len(t.channels) == 0 && !t.exiting })
	}
	return err
}

func (t *Topic) remove(ch *Channel) error {
	if !ch.ephemeral {
		// If it is the last, the topic's entry must say where the backlog starts.
		if err := t.update(func(*state.Entry) {}, state.Entry{ID: ch.id, Deleted: true}); err != nil {
			return err
		}
		t.plain--
	}
	t.collectLent()
	t.shut(ch)
	t.setChannels(without(t.channels, ch))
	delete(t.byName, ch.name)
	return nil
}

// shut ends a channel whose deletion is stored.
func (t *Topic) shut(ch *Channel) {
	ch.shut()
	if ch.durable {
		t.broker.state.Forget(ch.id)
	}
	t.announce(t.broker.cfg.Deleted, "deleted", ch.name)
}

// hasWork reports whether any message is waiting, in flight or deferred.
func (t *Topic) hasWork() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.collectLent()
	return t.backlog.Len() > 0 || slices.ContainsFunc(t.channels, func(ch *Channel) bool {
		ch.mu.Lock()
		defer ch.mu.Unlock()
		return ch.unfinished.Len() > ch.dead.Len()
	})
}
