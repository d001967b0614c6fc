// Package vfs is the seam between storage and the operating system: the few
// file calls that nsqd makes, so that tests can put faultfs in their place.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// An FS is a file system.
type FS interface {
	// Create makes an empty file that only its owner can read, replacing any other.
	Create(path string) (File, error)
	// Open opens a file for reading and writing.
	Open(path string) (File, error)
	// OpenDir opens a directory, to sync its entries.
	OpenDir(path string) (Dir, error)
	// List returns a directory's names, sorted.
	List(path string) ([]string, error)
	Mkdir(path string) error
	Rename(from, to string) error
	Remove(path string) error
}

// A File is an open file. It is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	// Sync makes the file's contents, but not its name, survive power loss.
	Sync() error
}

// A Dir is an open directory.
type Dir interface {
	io.Closer
	// Sync makes creations, renames and removals survive power loss.
	Sync() error
}

// OS is the operating system's file system.
var OS FS = osFS{}

type osFS struct{}

type osFile struct{ *os.File }

func (osFS) Create(path string) (File, error) { return openFile(path, os.O_CREATE|os.O_TRUNC) }
func (osFS) Open(path string) (File, error)   { return openFile(path, 0) }
func (osFS) OpenDir(path string) (Dir, error) { return openDir(path) }
func (osFS) Mkdir(path string) error          { return os.Mkdir(path, 0o700) }
func (osFS) Rename(from, to string) error     { return os.Rename(from, to) }
func (osFS) Remove(path string) error         { return os.Remove(path) }

func (osFS) List(path string) ([]string, error) {
	entries, err := os.ReadDir(path)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

func openFile(path string, flags int) (File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// ReadFile returns a file's contents.
func ReadFile(fsys FS, path string) ([]byte, error) {
	f, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	return ReadUpTo(f, make([]byte, size), 0)
}

// ReadUpTo fills buf from offset on, and returns less only at the file's end.
func ReadUpTo(f File, buf []byte, offset int64) ([]byte, error) {
	n, err := f.ReadAt(buf, offset)
	if err == io.EOF {
		err = nil
	}
	return buf[:n], err
}

// WriteFile creates a file and syncs its contents. On failure it leaves none.
func WriteFile(fsys FS, path string, data []byte) error {
	f, err := fsys.Create(path)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(data, 0); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		fsys.Remove(path)
	}
	return err
}

// An Allocator is a File that can take up space without being written.
type Allocator interface {
	Allocate(size int64) error
}

// Allocate makes an empty file take up so much of the disk.
func Allocate(f File, size int64) error {
	if quick, ok := f.(Allocator); ok {
		if err := quick.Allocate(size); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	filler := Noise(int(min(size, 1<<20)))
	for at := int64(0); at < size; at += int64(len(filler)) {
		if _, err := f.WriteAt(filler[:min(int64(len(filler)), size-at)], at); err != nil {
			return err
		}
	}
	return nil
}

// An Advice says how a file will be used. It changes nothing but speed.
type Advice int

// The kinds of advice.
const (
	Sequential Advice = iota // it will be read from front to back
	Uncached                 // what is synced of it will not be read soon
)

// An Adviser is a File that takes advice.
type Adviser interface {
	Advise(Advice)
}

// Advise passes advice on, where the system takes it.
func Advise(f File, advice Advice) {
	if adviser, ok := f.(Adviser); ok {
		adviser.Advise(advice)
	}
}

// Noise returns bytes that a compressing file system cannot shrink.
func Noise(size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// SyncDir syncs a directory's entries.
func SyncDir(fsys FS, path string) error {
	d, err := fsys.OpenDir(path)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.Sync()
}

// Discard removes a file, and does not mind if it is gone already.
func Discard(fsys FS, path string) error {
	if err := fsys.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// DiscardDir removes a directory of files.
func DiscardDir(fsys FS, path string) error {
	names, err := fsys.List(path)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := Discard(fsys, filepath.Join(path, name)); err != nil {
			return err
		}
	}
	return fsys.Remove(path)
}
