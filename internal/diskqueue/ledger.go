package diskqueue

import (
	"bytes"
	"errors"
	"io/fs"
	"sync"

	"nsq/internal/vfs"
)

// ledgerKey can be fixed: a ledger's file is never reused, and holds no bodies.
const ledgerKey key = 0xe5a1c9f3_00000000

// A Ledger is a file of entries that is appended to and now and then rewritten.
// Damage costs the entries that it touches. It is safe for concurrent use.
type Ledger struct {
	store *Store
	path  string

	syncMu sync.Mutex // held during a sync or a rewrite; taken before mu

	mu        sync.Mutex
	file      vfs.File // nil until needed
	size      int64
	padded    int64 // zeros follow the entries up to here
	synced    int64
	rewritten int64  // the size after the last rewrite
	named     uint64 // for Store.syncName
	broken    bool   // an entry may be missing
}

// OpenLedger reads the ledger of that name, which need not exist, and calls
// visit with each intact entry. If visit returns false, that entry counts as
// damaged.
func (s *Store) OpenLedger(name string, visit func(entry []byte) bool) (*Ledger, error) {
	l := &Ledger{store: s, path: s.path(name)}
	data, err := vfs.ReadFile(s.cfg.FS, l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	intact, err := checkPreamble(l.path, data)
	if err != nil {
		return nil, err
	}
	l.broken = !intact
	if intact {
		l.size = preambleSize
	}
	skipTo := func(offset int64) {
		if offset > l.size {
			s.noteDamage(l.path, l.size, offset-l.size)
			l.broken = true
		}
	}
	for r, ok := ledgerKey.find(data, l.size, false); ok; r, ok = ledgerKey.find(data, r.end(), false) {
		if r.kind == kindEntry && visit(r.payload) {
			skipTo(r.offset)
			l.size = r.end()
		}
	}
	skipTo(int64(len(bytes.TrimRight(data, "\x00"))))
	l.padded = int64(len(data))
	return l, nil
}

// Entries is ledger entries, ready to be written. The zero value has none.
type Entries struct{ data []byte }

// Add appends one entry, and does not retain it.
func (e *Entries) Add(entry []byte) { e.data = ledgerKey.appendRecord(e.data, kindEntry, entry) }

// Empty reports whether there are none.
func (e *Entries) Empty() bool { return len(e.data) == 0 }

// Append writes entries, which then survive the process.
func (l *Ledger) Append(e *Entries) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.store.noteFailure(l.write(e.data))
	if vfs.IsFull(err) { // which has freed the reserve
		err = l.write(e.data)
	}
	l.broken = l.broken || err != nil
	return err
}

func (l *Ledger) write(data []byte) error {
	if err := l.openFile(); err != nil {
		return err
	}
	if l.size == 0 {
		data = append(preamble(ledgerMagic), data...)
	}
	if _, err := l.file.WriteAt(data, l.size); err != nil {
		return err
	}
	l.size += int64(len(data))
	// Keep some room ahead, so that a channel can be emptied or deleted even when
	// another program has taken the space of the reserve.
	if room := int64(l.store.cfg.ReserveBytes / 64); l.padded < l.size+room/2 {
		l.file.WriteAt(make([]byte, room), l.size)
		l.padded = l.size + room
	}
	return nil
}

func (l *Ledger) openFile() (err error) {
	switch {
	case l.file != nil:
	case l.size > 0:
		l.file, err = l.store.cfg.FS.Open(l.path)
	default:
		l.file, err = l.store.cfg.FS.Create(l.path)
		l.named = l.store.nameChanged()
	}
	return err
}

// errBroken means that a ledger must be rewritten before it can be synced.
var errBroken = errors.New("an earlier write or sync of the ledger failed")

// Sync makes the entries so far survive power loss. It fails if one is missing.
func (l *Ledger) Sync() error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken {
		return errBroken
	}
	size, named := l.size, l.named
	if size > l.synced {
		if err := l.openFile(); err != nil {
			return err
		}
		f := l.file
		l.mu.Unlock()
		err := f.Sync()
		l.mu.Lock()
		if err != nil {
			l.broken = true
			return l.store.noteFailure(err)
		}
		l.synced = size
	}
	return l.store.noteFailure(l.store.syncName(named))
}

// Broken reports whether the ledger lacks entries, and so needs a rewrite.
func (l *Ledger) Broken() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.broken
}

// Bloated reports whether the ledger has grown enough to pay for a rewrite.
func (l *Ledger) Bloated() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size > 2*l.rewritten+int64(l.store.cfg.ReserveBytes/8)
}

// Rewrite replaces all entries in one step. The new ones are synced before they
// take the old ones' name. The caller must keep appends out meanwhile.
func (l *Ledger) Rewrite(e *Entries) error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	fsys, temp := l.store.cfg.FS, l.path+tempSuffix
	data := append(preamble(ledgerMagic), e.data...)
	if err := vfs.WriteFile(fsys, temp, data); err != nil {
		return l.store.noteFailure(err)
	}
	l.closeFile() // Windows cannot replace an open file
	if err := fsys.Rename(temp, l.path); err != nil {
		fsys.Remove(temp)
		return l.store.noteFailure(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	size := int64(len(data))
	l.size, l.padded, l.synced, l.rewritten = size, size, size, size
	l.broken, l.named = false, l.store.nameChanged()
	l.openFile() // now, in case descriptors run short; else the next write tries again
	return nil
}

// Close closes the file without syncing it.
func (l *Ledger) Close() { l.closeFile() }

func (l *Ledger) closeFile() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}
