package broker

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"nsq/internal/diskqueue"
	"nsq/internal/ranges"
	"nsq/internal/vfs"
	"nsq/nsqd/internal/state"
)

// DirName is the subdirectory of the data path that holds the broker's files.
const DirName = "nsqd.data"

// Open recovers what is stored under cfg.DataPath. If the data is of a later
// format or cannot be read, it fails with nothing changed.
func Open(cfg Config) (*Broker, error) { return open(cfg, production) }

func open(cfg Config, env environment) (*Broker, error) {
	if cfg.Created == nil {
		cfg.Created = func(string, string) {}
	}
	if cfg.Deleted == nil {
		cfg.Deleted = func(string, string) {}
	}
	if cfg.MaxOpenFiles > 0 { // each sync holds a file open
		env.syncWorkers = min(env.syncWorkers, int(cfg.MaxOpenFiles+1)/2)
	}
	b := &Broker{cfg: cfg, env: env, opened: time.Now(), byName: map[string]*Topic{}}
	b.rules.Store(&cfg.Rules)
	b.syncer.init(b)
	store, queues, err := diskqueue.Open(diskqueue.Config{
		FS: cfg.FS, Dir: filepath.Join(cfg.DataPath, DirName), Log: cfg.Log, Random: env.random,
		MaxSegmentBytes: cfg.MaxBytesPerFile, MaxMemBytes: cfg.MaxMemBytes,
		MaxOpenFiles: cfg.MaxOpenFiles, ReserveBytes: env.reserveBytes,
	})
	if err != nil {
		return nil, err
	}
	r := recovery{broker: b, at: b.moment(), queues: map[uint64]*diskqueue.Recovered{}}
	b.store = store
	if b.state, r.progress, err = state.Open(store); err == nil {
		b.ceiling.state = b.state
		if err = store.Start(); err == nil {
			err = r.run(queues)
		}
		if err != nil {
			b.state.Close()
		}
	}
	if err != nil {
		store.Close()
		return nil, err
	}
	return b, nil
}

// A recovery rebuilds the topics. Each channel is owed what is stored from its
// floor on, less what the journal says is finished.
type recovery struct {
	broker   *Broker
	at       moment
	clean    bool
	queues   map[uint64]*diskqueue.Recovered
	progress map[uint64]*state.Progress
}

func (r *recovery) run(queues []*diskqueue.Recovered) error {
	b := r.broker
	var topics []state.Entry
	listed, channels := map[uint64]bool{}, map[uint64][]state.Entry{}
	for _, e := range b.state.Entries() {
		listed[e.ID] = true
		switch {
		case e.ID == state.NodeID:
			b.ceiling.start, r.clean = e.Ceiling, e.Clean
		case e.Topic != 0:
			channels[e.Topic] = append(channels[e.Topic], e)
		default:
			topics = append(topics, e)
		}
	}
	for _, q := range queues {
		r.queues[q.ID], b.ceiling.start = q, max(b.ceiling.start, q.LastID)
	}
	unlisted := r.unlistedTopics(queues, listed)

	// Where two have one name, the later was created after the other's deletion.
	var repairs []state.Entry
	for _, e := range slices.Concat(topics, unlisted) {
		if !e.Deleted && b.byName[e.Name] != nil {
			e = state.Entry{ID: e.ID, Deleted: true}
			repairs = append(repairs, e)
		}
		if e.Deleted {
			b.doomed = append(b.doomed, b.newTopic(e, r.resume(e)))
			continue
		}
		if !listed[e.ID] {
			b.cfg.Log.Error("the catalog lacks a topic; rebuilding it from its messages", "topic", e.Name)
			repairs = append(repairs, e)
		}
		t, superseded := r.topic(e, channels[e.ID])
		repairs = append(repairs, superseded...)
		b.register(t)
		delete(channels, e.ID)
	}
	for _, orphans := range channels {
		for _, e := range orphans {
			b.state.Forget(e.ID)
		}
	}

	if len(repairs) == 0 {
		return nil
	}
	// Should the disk be full, the node must start all the same, to be drained.
	_, err := b.state.Put(repairs...)
	if err != nil && !vfs.IsFull(err) {
		return fmt.Errorf("%w: %w", ErrNotWritable, err)
	}
	return nil
}

// unlistedTopics returns entries for the queues that the catalog does not know,
// latest first.
func (r *recovery) unlistedTopics(queues []*diskqueue.Recovered, listed map[uint64]bool) (entries []state.Entry) {
	queues = slices.DeleteFunc(slices.Clone(queues), func(q *diskqueue.Recovered) bool {
		return listed[q.ID] || q.Contents.Len() == 0
	})
	slices.SortStableFunc(queues, func(a, b *diskqueue.Recovered) int { return cmp.Compare(b.LastID, a.LastID) })
	for _, q := range queues {
		entries = append(entries, state.Entry{ID: q.ID, Name: cmp.Or(q.Name, fmt.Sprintf("recovered-%016x", q.ID)), Floor: firstNumber})
	}
	return entries
}

// resume returns the topic's queue, or nil if it has no files.
func (r *recovery) resume(e state.Entry) *diskqueue.Queue {
	if q := r.queues[e.ID]; q != nil {
		return q.Resume(e.Name, r.clean)
	}
	return nil
}

func (r *recovery) progressOf(id uint64) *state.Progress {
	if p := r.progress[id]; p != nil {
		return p
	}
	return new(state.Progress)
}

// topic rebuilds one topic, and returns deletions for the channels that a later
// one of the same name has replaced.
func (r *recovery) topic(e state.Entry, channels []state.Entry) (t *Topic, superseded []state.Entry) {
	t = r.broker.newTopic(e, r.resume(e))
	t.rev = r.broker.state.Rev() // a crash may have left its entries unsynced
	stored, progress := new(ranges.Map[int64]), r.progressOf(e.ID)
	if q := r.queues[e.ID]; q != nil {
		stored, t.next = &q.Contents, max(t.next, q.End)
	}
	// After power loss the state can be ahead of the queue.
	t.next = max(t.next, e.Emptied[1], progress.End)
	for _, c := range channels {
		t.next = max(t.next, c.Floor, r.progressOf(c.ID).End)
		if t.byName[c.Name] == nil {
			t.add(t.newChannel(c))
		} else {
			superseded = append(superseded, state.Entry{ID: c.ID, Deleted: true})
		}
	}

	t.dropped.Add(e.Emptied[0], e.Emptied[1])
	stored.Delete(e.Emptied[0], e.Emptied[1])
	for s := range progress.Finished.All() {
		stored.Delete(s.Lo, s.Hi)
	}
	for s := range stored.Within(t.handed(), t.next) {
		t.backlog.Put(s.Lo, s.Hi, r.at.due(s.Value))
	}
	t.trim()
	for _, ch := range t.channels {
		r.channel(ch, stored, t.handed())
	}

	t.sync.claimed = t.next
	if r.clean {
		t.sync.safe = t.next
	} else {
		t.sync.mark = t.next
		r.broker.syncer.watch(t)
	}
	return t, superseded
}

func (r *recovery) channel(ch *Channel, stored *ranges.Map[int64], handed uint64) {
	progress := r.progressOf(ch.id)
	for owed := range progress.Finished.Gaps(ch.entry.Floor, handed) {
		for s := range stored.Within(owed.Lo, owed.Hi) {
			ch.unfinished.Add(s.Lo, s.Hi)
			for marked := range progress.Marks.Within(s.Lo, s.Hi) {
				ch.place(marked.Lo, marked.Hi, marked.Value.Until(r.at.due(marked.Value.Due()*millisecond)))
			}
			for unmarked := range progress.Marks.Gaps(s.Lo, s.Hi) {
				if due := r.at.due(s.Value); due != 0 {
					ch.postpone(unmarked.Lo, unmarked.Hi, 0, due)
				} else {
					ch.fresh.Add(unmarked.Lo, unmarked.Hi)
				}
			}
		}
	}
	ch.changed()
}
