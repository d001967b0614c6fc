package main

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"

	"nsq/internal/vfs"
)

const (
	// maxHeldBytes of a gzip member wait in memory for its end. A shorter
	// member reaches the file in one write, which a crash seldom tears.
	maxHeldBytes = 1 << 20
	// The marker is advanced after so many bytes, which bounds a repair's reading.
	markEvery = 16 << 20
)

var errTaken = errors.New("another process has the file")

// A file is an open output file. After an error it must be left as it is, for
// the next start to repair.
type file struct {
	out    *os.File
	marker *marker
	opened time.Time
	size   int64 // before compression

	records  []byte       // added since the last flush
	gzip     *gzip.Writer // nil without --gzip
	member   bytes.Buffer // its output that is not yet written
	length   int64        // of out
	unsynced bool
}

// openFile opens the first revision, from the given one on, that may be written to.
func openFile(o *options, n name, revision int, now time.Time) (*file, error) {
	exclusive := o.gzip || o.rotateInterval > 0
	for ; ; revision++ {
		path := n.path(o.workDir, revision)
		var length int64
		if info, err := os.Stat(path); err == nil {
			if length = info.Size(); exclusive || o.rotateSize > 0 && length > o.rotateSize {
				continue
			}
		}
		if err := checkFree(o, n, revision, ""); err == errTaken {
			continue
		} else if err != nil {
			return nil, err
		}

		note := note{Name: n, Revision: revision, Gzip: o.gzip, Whole: length}
		if o.moving {
			var err error
			if note.MoveTo, err = filepath.Abs(o.outputDir); err != nil {
				return nil, err
			}
		}
		f := &file{opened: now, size: length, length: length}
		if err := f.open(o, note, exclusive); err != errTaken {
			return f, err
		}
	}
}

// checkFree returns errTaken if a file that is to be moved has been delivered
// already, or is named by a marker other than own. Such a file cannot be shared:
// the first to close it would move it from under the other.
func checkFree(o *options, n name, revision int, own string) error {
	if !o.moving {
		return nil
	}
	markers, err := listMarkers(o.workDir)
	if err != nil {
		return err
	}
	for _, info := range markers {
		if info.Name() != own && marks(filepath.Join(o.workDir, info.Name()), n, revision) {
			return errTaken
		}
	}
	if _, err := os.Lstat(n.path(o.outputDir, revision)); err == nil {
		return errTaken
	}
	return nil
}

func (f *file) open(o *options, note note, exclusive bool) (err error) {
	path := note.Name.path(o.workDir, note.Revision)
	if err := makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	if f.marker, err = createMarker(o.workDir, note); err != nil {
		return err
	}
	// Of two runs that found the file free at once, at least one now sees the other.
	if err := checkFree(o, note.Name, note.Revision, filepath.Base(f.marker.file.Name())); err != nil {
		return cmp.Or(f.marker.remove(), err)
	}
	flags := os.O_RDWR | os.O_CREATE | os.O_APPEND
	if exclusive {
		flags |= os.O_EXCL
	}
	if f.out, err = os.OpenFile(path, flags, 0o666); err != nil {
		if exclusive && errors.Is(err, fs.ErrExist) {
			err = errTaken
		}
		return cmp.Or(f.marker.remove(), err)
	}

	if o.gzip {
		if f.gzip, err = gzip.NewWriterLevel(&f.member, o.gzipLevel); err != nil {
			return err
		}
		err = f.endMember() // an empty one: a file of no bytes is not gzip
	} else if f.length > 0 {
		err = f.endForeignLine()
	}
	return cmp.Or(err, vfs.SyncDir(vfs.OS, filepath.Dir(path)))
}

// endForeignLine keeps the first record apart from a line that another program
// left unfinished.
func (f *file) endForeignLine() error {
	var last [1]byte
	if _, err := f.out.ReadAt(last[:], f.length-1); err != nil || last[0] == '\n' {
		return err
	}
	return f.write([]byte{'\n'})
}

// add buffers one record until the next flush.
func (f *file) add(body []byte) {
	f.records = append(append(f.records, body...), '\n')
	f.size += int64(len(body)) + 1
}

// flush passes the buffered records to the file, or to its open gzip member.
func (f *file) flush() error {
	records := f.records
	if f.records = f.records[:0]; len(records) == 0 {
		return nil
	}
	if f.gzip == nil {
		return f.write(records)
	}
	if _, err := f.gzip.Write(records); err != nil || f.member.Len() < maxHeldBytes {
		return err
	}
	return f.write(f.member.Next(f.member.Len()))
}

func (f *file) endMember() error {
	if err := f.gzip.Close(); err != nil {
		return err
	}
	f.gzip.Reset(&f.member)
	return f.write(f.member.Next(f.member.Len()))
}

func (f *file) write(b []byte) error {
	n, err := f.out.Write(b)
	f.length += int64(n)
	f.unsynced = true
	return err
}

// sync makes every record that was added survive a power loss.
func (f *file) sync() error {
	if err := f.flush(); err != nil {
		return err
	}
	if f.gzip != nil {
		if err := f.endMember(); err != nil {
			return err
		}
	}
	if err := f.out.Sync(); err != nil {
		return err
	}
	f.unsynced = false
	if f.gzip != nil && f.length-f.marker.Whole >= markEvery {
		return f.marker.advance(f.length)
	}
	return nil
}

// close follows a sync of the last record. It returns where the file now is.
func (f *file) close() (path string, err error) {
	if f.unsynced { // what open wrote
		err = f.out.Sync()
	}
	if err := cmp.Or(err, f.out.Close()); err != nil {
		return "", err
	}
	if path, err = f.marker.deliver(f.out.Name()); err != nil {
		return "", err
	}
	return path, f.marker.remove()
}

// deliver moves the closed file at path to the output directory, if it is not
// there, and returns its final path. A link never replaces a file, as a rename would.
func (n note) deliver(path string) (string, error) {
	if n.MoveTo == "" {
		return path, nil
	}
	for revision := n.Revision; ; revision++ {
		target := n.Name.path(n.MoveTo, revision)
		if err := makeDirs(filepath.Dir(target)); err != nil {
			return "", err
		}
		err := os.Link(path, target)
		if errors.Is(err, fs.ErrExist) {
			if !sameFile(path, target) { // they are the same if a crash came just here
				continue
			}
		} else if err != nil {
			return "", err
		}
		if err := vfs.SyncDir(vfs.OS, filepath.Dir(target)); err != nil {
			return "", err
		}
		return target, os.Remove(path)
	}
}

// makeDirs is os.MkdirAll, but what it makes survives a power loss.
func makeDirs(dir string) error {
	existing := dir
	for ; filepath.Dir(existing) != existing; existing = filepath.Dir(existing) {
		if _, err := os.Stat(existing); err == nil {
			break
		}
	}
	err := os.MkdirAll(dir, 0o770)
	for ; err == nil && dir != existing; dir = filepath.Dir(dir) {
		err = vfs.SyncDir(vfs.OS, filepath.Dir(dir))
	}
	return err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
