package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"nsq/internal/diskqueue"
	"nsq/internal/protocol"
)

// NodeID is the ID of the entry about the node itself.
const NodeID = 0

// maxNumber is far above any real message number, and far below overflow.
const maxNumber = 1 << 62

// An Entry describes a topic, a channel or the node. Of several with one ID,
// that with the highest Rev holds.
type Entry struct {
	ID      uint64 `json:"id"`
	Rev     uint64 `json:"rev"`
	Deleted bool   `json:"deleted,omitempty"`

	Topic  uint64  `json:"topic,omitempty"` // set for a channel
	Name   string  `json:"name,omitempty"`
	Paused bool    `json:"paused,omitempty"`
	Policy *Policy `json:"policy,omitempty"`

	// Floor is, for a channel, the first number that it can be owed: that of its
	// creation or its last empty. For a topic that is paused or has no channel,
	// it is the first number that has not been handed to channels.
	Floor uint64 `json:"floor,omitempty"`
	// Emptied is the range of numbers that a topic's last empty dropped.
	Emptied [2]uint64 `json:"emptied,omitzero"`

	// Ceiling is at or above the ID of every message that the node has stored.
	Ceiling protocol.ID `json:"ceiling,omitempty"`
	// Clean says that the node has stopped with everything synced.
	Clean bool `json:"clean,omitempty"`
}

// A Policy limits a topic or a channel. A zero field is no limit.
type Policy struct {
	MaxAttempts int           `json:"max_attempts,omitempty"`
	TTL         time.Duration `json:"ttl,omitempty"`
	MaxDepth    int64         `json:"max_depth,omitempty"`
	DropOldest  bool          `json:"drop_oldest,omitempty"`
}

func (e Entry) valid() bool {
	return (e.ID == NodeID || e.Deleted || protocol.ValidName(e.Name)) && max(e.Floor, e.Emptied[1], e.Rev) < maxNumber
}

// Entries returns the catalog, deletions included, latest change first.
func (s *State) Entries() []Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sortedEntries()
}

func (s *State) sortedEntries() []Entry {
	return slices.SortedFunc(maps.Values(s.entries), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(b.Rev, a.Rev), cmp.Compare(a.ID, b.ID))
	})
}

// Rev returns what to give SyncCatalog for all changes so far.
func (s *State) Rev() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rev
}

// Put stores entries, all or none, so that they survive the process. It returns
// what to give SyncCatalog for them.
func (s *State) Put(change ...Entry) (rev uint64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rev++
	for i := range change {
		change[i].Rev = s.rev
	}
	var encoded diskqueue.Entries
	addChange(&encoded, change)
	if first, second := s.copies[0].Append(&encoded), s.copies[1].Append(&encoded); first != nil && second != nil {
		return 0, first
	}
	s.journal.Append(&encoded) // a ledger that fails is broken, and gets rewritten
	for _, e := range change {
		s.entries[e.ID] = e
	}
	return s.rev, nil
}

func addChange(to *diskqueue.Entries, change []Entry) {
	data, err := json.Marshal(change)
	if err != nil {
		panic(err) // an Entry has no field that can fail
	}
	to.Add(append([]byte{tagCatalog}, data...))
}

func (s *State) encodeCatalog(to *diskqueue.Entries) {
	for change := range slices.Chunk(s.sortedEntries(), 1) {
		addChange(to, change)
	}
}

// Forget says that the entry need not be kept once every copy has its deletion,
// or its topic's.
func (s *State) Forget(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget = append(s.forget, id)
}

// SyncCatalog makes the changes up to rev survive power loss. One sync serves
// all who wait.
func (s *State) SyncCatalog(rev uint64) error {
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	if rev <= s.syncedRev {
		return nil
	}
	latest := s.Rev()
	repairErr := s.MendCatalog()
	if first, second := s.copies[0].Sync(), s.copies[1].Sync(); first != nil && second != nil {
		return cmp.Or(repairErr, first)
	}
	s.syncedRev = latest
	return nil
}

// MendCatalog rewrites the copies that are broken or bloated. It rewrites each
// once after Open, because a crash may have left them different.
func (s *State) MendCatalog() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all diskqueue.Entries
	for i, ledger := range s.copies {
		if s.rewritten[i] && !ledger.Broken() && !ledger.Bloated() {
			continue
		}
		if all.Empty() {
			s.encodeCatalog(&all)
		}
		failure := ledger.Rewrite(&all)
		s.rewritten[i], err = s.rewritten[i] || failure == nil, errors.Join(err, failure)
	}
	return err
}
