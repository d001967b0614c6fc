package broker

import (
	"errors"

	"nsq/internal/diskqueue"
	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/nsqd/internal/state"
)

// importBlockBytes is how much an import writes at once.
const importBlockBytes = 256 << 10

// A Holding is the messages of one channel, or a topic's own backlog, on their
// way in from another format or out to it.
type Holding struct {
	Channel string // "" for the topic
	Paused  bool
	// Each calls visit with each message in order. Its frame has the attempts of
	// its next delivery, and is valid during the call.
	Each func(visit func(protocol.Message) error) error

	Deferred, Dead int64 // on the way out, how many of them were
}

// Import creates a topic with messages that have their IDs already. Each
// channel's are owed to it alone; the topic's own must come last. The topic
// appears whole or not at all, and is durable after the next Sync. Run must not
// have started.
func (b *Broker) Import(name string, holdings []Holding) error {
	if err := b.removeDoomed(); err != nil { // an earlier try may be taking up the space
		return err
	}
	b.adminMu.Lock()
	defer b.adminMu.Unlock()
	t := b.newTopic(state.Entry{ID: b.newID(), Name: name}, nil)
	err := t.importHoldings(holdings)
	if err == nil && t.next > firstNumber {
		// The channels' progress keeps them from each other's messages. It is
		// durable before the catalog says that there is a topic.
		var update state.Update
		for _, ch := range t.channels {
			for s := range ch.unfinished.Gaps(ch.entry.Floor, t.entry.Floor) {
				update.Finish(ch.id, s.Lo, s.Hi)
			}
		}
		if err = errors.Join(t.queue.Sync(), b.state.Record(&update)); err == nil {
			err = b.state.Sync()
		}
	}
	if err == nil {
		err = b.admit(t)
	}
	if err != nil {
		return errors.Join(err, t.queue.Destroy())
	}
	return nil
}

func (t *Topic) importHoldings(holdings []Holding) error {
	for _, h := range holdings {
		t.entry.Floor = t.next
		if err := t.importMessages(h); err != nil {
			return err
		}
		if h.Channel == "" {
			t.entry.Paused = h.Paused
			t.backlog.Put(t.entry.Floor, t.next, 0)
			continue
		}
		entry := t.channelEntry(h.Channel)
		entry.Floor, entry.Paused = t.entry.Floor, h.Paused
		ch := t.newChannel(entry)
		ch.unfinished.Add(entry.Floor, t.next)
		ch.fresh.Add(entry.Floor, t.next)
		t.add(ch)
	}
	t.sync.safe, t.sync.claimed = t.next, t.next
	return nil
}

func (t *Topic) importMessages(h Holding) error {
	b := t.broker
	block, size := diskqueue.NewBlock(), 0
	defer func() { block.Release() }()
	flush := func() (err error) {
		if block.Len() == 0 {
			return nil
		}
		if block.First() == firstNumber {
			// Until the topic is admitted its files are those of a deleted one, so
			// that a restart removes them.
			if _, err = b.state.Put(state.Entry{ID: t.id, Deleted: true}); err == nil {
				err = b.Sync()
			}
		}
		if err == nil {
			_, err = t.queue.Append(block)
		}
		block.Release()
		block, size = diskqueue.NewBlock(), 0
		return err
	}
	if err := h.Each(func(m protocol.Message) error {
		block.Copy(m, t.next, 0)
		t.next, t.lastID = t.next+1, max(t.lastID, m.ID())
		size += len(m)
		if size < importBlockBytes {
			return nil
		}
		return flush()
	}); err != nil {
		return err
	}
	return flush()
}

// Sync makes the list of topics and channels, and their progress, survive power
// loss.
func (b *Broker) Sync() error {
	if err := b.checkpoint(); err != nil {
		return err
	}
	return b.state.Sync()
}

// Export returns the topic's plain channels' messages, and last its own. Nothing
// else may use the broker meanwhile.
func (t *Topic) Export() (holdings []Holding) {
	for _, ch := range t.channels {
		holdings = append(holdings, Holding{
			Channel: ch.name, Paused: ch.entry.Paused, Deferred: int64(ch.deferred.Len()), Dead: int64(ch.dead.Len()),
			Each: exporter(ch.source(), &ch.unfinished.Map, &ch.requeued, &ch.deferred, &ch.dead),
		})
	}
	own := Holding{Paused: t.entry.Paused, Each: exporter(t.source(), &t.backlog)}
	for s := range t.backlog.All() {
		if s.Value != 0 {
			own.Deferred += int64(s.Len())
		}
	}
	return append(holdings, own)
}

func exporter[V comparable](s source, numbers *ranges.Map[V], marks ...*ranges.Map[state.Mark]) func(func(protocol.Message) error) error {
	return func(visit func(protocol.Message) error) (err error) {
		var frame protocol.Message
		readErr := diskqueue.Each(numbers, s.read, func(number uint64, m protocol.Message, _ int64) bool {
			frame = append(frame[:0], m...)
			for _, marked := range marks {
				if mark, ok := marked.Get(number); ok {
					frame.SetAttempts(nextAttempt(mark))
				}
			}
			err = visit(frame)
			return err == nil
		})
		return errors.Join(readErr, err)
	}
}
