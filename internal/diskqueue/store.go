package diskqueue

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"nsq/internal/vfs"
)

// Config is what a Store needs.
type Config struct {
	FS  vfs.FS
	Dir string // made if it is missing
	Log *slog.Logger

	MaxSegmentBytes int64
	MaxMemBytes     int64 // for cached and held blocks together
	MaxOpenFiles    int64 // segments that stay open between uses; 0 for no limit
	ReserveBytes    int   // the least disk space that is set aside for when the disk is full

	// Random draws keys, which a publisher must not be able to guess.
	Random func() uint64
}

// A Store is a directory of queues and ledgers, and what they share: the memory
// for blocks, the disk's health and its reserve.
type Store struct {
	cfg Config
	dir vfs.Dir

	openFiles    atomic.Int64
	diskBytes    atomic.Int64
	damagedBytes atomic.Int64
	cachedBytes  atomic.Int64
	heldBytes    atomic.Int64

	failure   atomic.Pointer[error] // nil while writing works
	reserveMu sync.Mutex            // guards reserved
	reserved  int64

	nameChanges atomic.Uint64 // counts creations and renames
	dirMu       sync.Mutex    // guards namesSynced, and is held during a sync
	namesSynced uint64

	leftovers []string // files that Start removes
}

// ErrNotWritable marks a failure to write where nothing can be done without.
var ErrNotWritable = errors.New("data path is not writable")

// Open reads what the directory holds, and changes nothing in it until Start.
func Open(cfg Config) (*Store, []*Recovered, error) {
	if err := cfg.FS.Mkdir(cfg.Dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, nil, fmt.Errorf("%w: %w", ErrNotWritable, err)
	}
	dir, err := cfg.FS.OpenDir(cfg.Dir)
	if err != nil {
		return nil, nil, err
	}
	s := &Store{cfg: cfg, dir: dir}
	found, err := s.recover()
	if err != nil {
		dir.Close()
		return nil, nil, err
	}
	return s, found, nil
}

// Start readies the store for writing. A full disk is no error.
func (s *Store) Start() error {
	var err error
	for _, path := range s.leftovers {
		err = errors.Join(err, vfs.Discard(s.cfg.FS, path))
	}
	// What recovery saw must be what a power loss leaves, or a removed segment
	// could come back with numbers that have been given out again.
	err = errors.Join(err, vfs.SyncDir(s.cfg.FS, filepath.Dir(s.cfg.Dir)), s.SyncNames())
	if err == nil {
		err = s.noteFailure(s.keepReserve())
	}
	if err != nil && !vfs.IsFull(err) {
		return fmt.Errorf("%w: %w", ErrNotWritable, err)
	}
	return nil
}

// Close closes the directory. Its queues and ledgers must be closed first.
func (s *Store) Close() error { return s.dir.Close() }

// DiskBytes returns the size of all queues' records.
func (s *Store) DiskBytes() int64 { return s.diskBytes.Load() }

// DamagedBytes returns how many stored bytes were found unreadable.
func (s *Store) DamagedBytes() int64 { return s.damagedBytes.Load() }

// SyncNames makes the creations and removals so far survive power loss.
func (s *Store) SyncNames() error { return s.syncName(s.nameChanged()) }

// nameChanged is called after a creation or a rename, and returns what to give
// syncName for it.
func (s *Store) nameChanged() uint64 { return s.nameChanges.Add(1) }

// syncName syncs the directory unless a sync has covered that change already,
// so that one serves all who wait.
func (s *Store) syncName(change uint64) error {
	s.dirMu.Lock()
	defer s.dirMu.Unlock()
	if change <= s.namesSynced {
		return nil
	}
	latest := s.nameChanges.Load()
	if err := s.dir.Sync(); err != nil {
		return err
	}
	s.namesSynced = latest
	return nil
}

func (s *Store) path(name string) string { return filepath.Join(s.cfg.Dir, name) }

func (s *Store) noteDamage(path string, offset, bytes int64) {
	s.damagedBytes.Add(bytes)
	s.cfg.Log.Error("skipping damaged data", "file", path, "offset", offset, "bytes", bytes)
}
