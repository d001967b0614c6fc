package broker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"nsq/internal/diskqueue"
	"nsq/internal/protocol"
	"nsq/nsqd/internal/state"
)

// A Broker is one node's topics. It is safe for concurrent use.
type Broker struct {
	cfg     Config
	env     environment
	opened  time.Time
	store   *diskqueue.Store
	state   *state.State
	ceiling idCeiling
	syncer  syncer

	rules     atomic.Pointer[[]Rule]
	draining  atomic.Bool
	stopping  atomic.Bool
	overdrawn atomic.Bool  // a receiver has been let past the limit on receiving
	receiving atomic.Int64 // bytes of publishes that are not stored yet
	lastSweep time.Time    // belongs to tidy

	journalMu    sync.Mutex // held from collecting progress to writing it
	journalFresh bool       // the journal has been rewritten since Open

	adminMu sync.Mutex // orders the creation and deletion of topics
	closed  bool
	doomed  []*Topic // deleted, with files still to remove

	mu     sync.RWMutex // guards the fields below; no other lock is taken under it
	byName map[string]*Topic
	all    []*Topic // in order of creation; elements are never overwritten
}

// Run does the background work until ctx is done.
func (b *Broker) Run(ctx context.Context) {
	var wg sync.WaitGroup
	every := func(period time.Duration, task string, do func() error) {
		wg.Go(func() {
			for range ticks(ctx, period) {
				if err := do(); err != nil {
					b.cfg.Log.Error("failed to "+task+"; will retry", "err", err)
				}
			}
		})
	}
	every(checkpointPeriod, "write the journal", b.checkpoint)
	wg.Go(func() {
		for range ticks(ctx, b.syncer.period) {
			b.syncer.startTimed()
		}
	})
	every(min(max(2*b.syncer.period, checkpointPeriod), time.Second), "sync the catalog and the journal", b.syncState)
	every(tidyPeriod, "tidy the data files", b.tidy)
	wg.Go(func() { b.renewCeiling() }) // for the first publish, which does it too if this fails
	b.queueScanLoop(ctx)
	wg.Wait()
}

// ticks yields once per period until ctx is done.
func ticks(ctx context.Context, period time.Duration) func(yield func() bool) {
	return func(yield func() bool) {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			if !yield() {
				return
			}
		}
	}
}

// BeginStop is called before a stop closes the consumers. From then on the
// messages of one that leaves are not passed to the next, using up their attempts.
func (b *Broker) BeginStop() { b.stopping.Store(true) }

// Close saves everything and closes the files. Run must have returned, and
// consumers must have been closed.
func (b *Broker) Close() error {
	b.adminMu.Lock()
	b.closed = true
	b.adminMu.Unlock()
	lastID := b.ceiling.start
	for _, t := range b.topics() {
		t.mu.Lock()
		t.exiting, lastID = true, max(lastID, t.lastID)
		t.mu.Unlock()
	}
	b.syncer.running.Wait()

	journalErr := b.checkpoint()
	var group errgroup.Group
	group.SetLimit(2*b.env.syncWorkers + 1)
	for _, t := range b.topics() {
		group.Go(t.close)
	}
	err := errors.Join(journalErr, group.Wait(), b.removeDoomed(), b.state.Sync())
	if err == nil {
		err = b.ceiling.store(lastID, true)
	}
	b.state.Close()
	return errors.Join(err, b.store.Close())
}

func (b *Broker) topics() []*Topic {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.all
}

// FindTopic returns the topic of that name, or ErrTopicNotFound.
func (b *Broker) FindTopic(name string) (*Topic, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if t := b.byName[name]; t != nil {
		return t, nil
	}
	return nil, ErrTopicNotFound
}

// Topic returns the topic of that valid name, and creates it if need be.
func (b *Broker) Topic(name string) (*Topic, error) {
	if t, err := b.FindTopic(name); err == nil {
		return t, nil
	}
	declared := b.declaredChannels(name)
	b.adminMu.Lock()
	defer b.adminMu.Unlock()
	if b.closed {
		return nil, ErrExiting
	}
	if t, err := b.FindTopic(name); err == nil {
		return t, nil
	}
	t := b.newTopic(state.Entry{ID: b.newID(), Name: name, Floor: firstNumber}, nil)
	for _, channel := range declared {
		if protocol.ValidName(channel) && !protocol.Ephemeral(channel) && t.byName[channel] == nil {
			t.add(t.newChannel(t.channelEntry(channel)))
		}
	}
	if err := b.admit(t); err != nil {
		b.cfg.Deleted(name, "")
		return nil, err
	}
	return t, nil
}

// declaredChannels returns the channels that a new topic starts with. Asking
// can take a while, so the topic is announced first.
func (b *Broker) declaredChannels(topic string) []string {
	if b.cfg.DeclaredChannels == nil {
		return nil
	}
	b.adminMu.Lock()
	b.cfg.Created(topic, "")
	b.adminMu.Unlock()
	return b.cfg.DeclaredChannels(topic)
}

// admit stores a new topic with its channels, and makes it known. The caller
// holds adminMu.
func (b *Broker) admit(t *Topic) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	change := []state.Entry{t.entry}
	for _, ch := range t.channels {
		change = append(change, ch.entry)
	}
	if err := t.put(change...); err != nil {
		return err
	}
	b.register(t)
	t.announce(b.cfg.Created, "created", "")
	for _, ch := range t.channels {
		t.announce(b.cfg.Created, "created", ch.name)
	}
	t.pumpBacklog()
	return nil
}

func (b *Broker) register(t *Topic) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.byName[t.name], b.all = t, append(b.all, t)
}

func (b *Broker) unregister(t *Topic) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.byName, t.name)
	b.all = without(b.all, t)
}

// without returns a copy of list that lacks one element, so that whoever is
// going through the list need not hold a lock.
func without[T comparable](list []T, element T) []T {
	i := slices.Index(list, element)
	return slices.Concat(list[:i], list[i+1:])
}

// Names returns the names of each topic's channels.
func (b *Broker) Names() map[string][]string {
	names := map[string][]string{}
	for _, t := range b.topics() {
		names[t.name] = nil
		for _, ch := range t.channelList() {
			names[t.name] = append(names[t.name], ch.name)
		}
	}
	return names
}

// Health returns the error of a failed disk write, until writing works again.
func (b *Broker) Health() error { return b.store.Health() }

// SetDraining starts or ends the refusal of all publishes.
func (b *Broker) SetDraining(draining bool) { b.draining.Store(draining) }

// Draining reports whether publishes are refused with ErrDraining.
func (b *Broker) Draining() bool { return b.draining.Load() }

// Drained reports whether the node is draining and only dead messages are left.
func (b *Broker) Drained() bool {
	return b.Draining() && !slices.ContainsFunc(b.topics(), (*Topic).hasWork)
}
