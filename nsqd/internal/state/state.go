// Package state owns what nsqd stores about its topics and channels apart from
// their messages: the catalog, which lists them, and the journal, which says
// how far each has got.
//
// The catalog is kept in two ledgers, and a third time among the journal's
// entries. Progress only ever excuses a channel from messages, so whatever is
// lost of it costs repeats and nothing else.
package state

import (
	"encoding/json"
	"errors"
	"sync"

	"nsq/internal/diskqueue"
)

// An entry's first byte says what it is.
const (
	tagCatalog  = 'C'
	tagProgress = 'P'
)

// State is a node's catalog and journal. It is safe for concurrent use.
type State struct {
	copies  [2]*diskqueue.Ledger
	journal *diskqueue.Ledger

	syncMu    sync.Mutex // guards syncedRev, and is held during a sync; taken before mu
	syncedRev uint64

	mu        sync.Mutex // guards the fields below, and keeps Put out of a rewrite
	entries   map[uint64]Entry
	rev       uint64
	rewritten [2]bool  // each copy, since Open
	forget    []uint64 // deleted entries that nothing depends on any more
}

// Open reads the state in store, and returns each ID's progress. It writes nothing.
func Open(store *diskqueue.Store) (*State, map[uint64]*Progress, error) {
	s := &State{entries: map[uint64]Entry{}}
	l := loader{state: s, progress: map[uint64]*Progress{}, seen: map[string]bool{}}
	var errs [3]error
	s.copies[0], errs[0] = store.OpenLedger("catalog.1", l.load)
	s.copies[1], errs[1] = store.OpenLedger("catalog.2", l.load)
	s.journal, errs[2] = store.OpenLedger("journal", l.load)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, nil, err
	}
	return s, l.progress, nil
}

type loader struct {
	state    *State
	progress map[uint64]*Progress
	seen     map[string]bool // the copies mostly agree
}

// load takes in one ledger entry, and reports whether it made sense.
func (l *loader) load(entry []byte) bool {
	switch {
	case len(entry) == 0:
		return false
	case entry[0] == tagProgress:
		return replay(entry[1:], l.progress)
	case l.seen[string(entry)]:
		return true
	}
	var change []Entry
	if entry[0] != tagCatalog || json.Unmarshal(entry[1:], &change) != nil {
		return false
	}
	for _, e := range change {
		if !e.valid() {
			return false
		}
	}
	for _, e := range change {
		if e.Rev >= l.state.entries[e.ID].Rev {
			l.state.entries[e.ID] = e
		}
		l.state.rev = max(l.state.rev, e.Rev)
	}
	l.seen[string(entry)] = true
	return true
}

// Sync makes catalog and journal survive power loss, and lets go of the
// deletions that all three ledgers now have.
func (s *State) Sync() error {
	s.mu.Lock()
	rev, forgettable := s.rev, len(s.forget)
	s.mu.Unlock()
	if err := errors.Join(s.SyncCatalog(rev), s.journal.Sync()); err != nil {
		return err
	}
	if forgettable > 0 && s.copies[0].Sync() == nil && s.copies[1].Sync() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, id := range s.forget[:forgettable] {
			delete(s.entries, id)
		}
		s.forget = s.forget[forgettable:]
	}
	return nil
}

// Close closes the files without syncing them.
func (s *State) Close() {
	s.copies[0].Close()
	s.copies[1].Close()
	s.journal.Close()
}
