package main

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"nsq/internal/vfs"
)

const (
	markerPattern = ".nsq_to_file.*.open"
	noteFormat    = "%q revision %d gzip %t whole %d move to %q\n"
	noteOffset    = 1 // the first byte belongs to the lock, which Windows enforces
)

// A note says what the repair of an open file would need to know.
type note struct {
	Name     name // within the marker's directory
	Revision int
	Gzip     bool
	Whole    int64  // the file is intact up to here, and perhaps further
	MoveTo   string // the output directory, if it is not the marker's
}

// A marker is a small hidden file in the work directory, which stands for one
// open file and is locked by its writer. An unlocked marker therefore proves a
// crash, and a repair never has to guess whose a file is.
type marker struct {
	note
	file *os.File
	lock *flock.Flock
}

func newLock(path string) *flock.Flock {
	return flock.New(path, flock.SetFlag(os.O_RDWR))
}

// createMarker returns a locked marker that will survive a power loss.
func createMarker(dir string, n note) (*marker, error) {
	file, err := os.CreateTemp(dir, markerPattern)
	if err != nil {
		return nil, err
	}
	m := &marker{note: n, file: file, lock: newLock(file.Name())}
	if err = m.lock.Lock(); err == nil { // before the note: repairs pass over an empty marker
		err = cmp.Or(m.advance(n.Whole), file.Sync(), vfs.SyncDir(vfs.OS, dir))
	}
	if err != nil {
		m.remove()
		return nil, err
	}
	return m, nil
}

// advance notes that the file is intact up to whole. It needs no sync, since an
// older figure is true as well.
func (m *marker) advance(whole int64) error {
	m.Whole = whole
	_, err := m.file.WriteAt(fmt.Appendf(nil, noteFormat, m.Name, m.Revision, m.Gzip, m.Whole, m.MoveTo), noteOffset)
	return err
}

// remove empties the marker first, so that no repair acts on it once it is unlocked.
func (m *marker) remove() error {
	return cmp.Or(m.file.Truncate(0), m.file.Close(), m.lock.Close(), os.Remove(m.file.Name()))
}

func readNote(r io.ReaderAt) (n note, err error) {
	_, err = fmt.Fscanf(io.NewSectionReader(r, noteOffset, math.MaxInt32), noteFormat, &n.Name, &n.Revision, &n.Gzip, &n.Whole, &n.MoveTo)
	return n, err
}

// listMarkers returns the markers in dir that are this user's. The directory
// may be /tmp, where anyone can plant one.
func listMarkers(dir string) (markers []fs.FileInfo, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if isMarker, _ := filepath.Match(markerPattern, entry.Name()); !isMarker {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && ownedByUs(info) {
			markers = append(markers, info)
		}
	}
	return markers, err
}

// marks reports whether the marker at path stands for the given file, be its
// writer alive or its repair still to come.
func marks(path string, n name, revision int) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	note, err := readNote(file)
	return err == nil && note.Name == n && note.Revision == revision
}
