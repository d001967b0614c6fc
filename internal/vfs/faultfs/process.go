package faultfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"nsq/internal/vfs"
)

// ErrDead is what every call of a killed process returns.
var ErrDead = errors.New("the process is dead")

// A Process is one process's view of a Disk, and a vfs.FS.
type Process struct {
	disk *Disk
	open int
}

// Dead reports whether the process has been killed.
func (p *Process) Dead() bool {
	p.disk.mu.Lock()
	defer p.disk.mu.Unlock()
	return p.disk.process != p
}

// OpenFiles returns how many files and directories it has open.
func (p *Process) OpenFiles() int {
	p.disk.mu.Lock()
	defer p.disk.mu.Unlock()
	return p.open
}

// call runs do under the disk's lock, unless the process is dead. do is told of
// a fault that it must act out, after which its own result does not count.
func (p *Process) call(op, path string, do func(faulty bool) error) (err error) {
	d := p.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	if fault := d.fault; fault != nil && d.process == p {
		d.mu.Unlock()
		err = fault(op, path)
		d.mu.Lock()
	}
	if d.process != p {
		return ErrDead
	}
	if changes := op != "open" && op != "list" && op != "read" && op != "size"; changes && d.fuse > 0 {
		d.fuse--
		if d.fuse == 0 {
			d.process = nil
			if op == "write" {
				do(true)
			}
			return ErrDead
		}
	}
	if err == nil {
		err = do(false)
	} else if op == "write" || op == "sync" {
		do(true)
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// at runs do with the directory that holds path, and what path names there.
func (p *Process) at(op, path string, do func(dir *node, name string, n *node) error) error {
	return p.call(op, path, func(bool) error {
		dir, name, n := (*node)(nil), "", p.disk.root
		for name = range strings.FieldsFuncSeq(filepath.ToSlash(path), func(r rune) bool { return r == '/' }) {
			dir = n
			if dir == nil {
				return fs.ErrNotExist
			}
			n = dir.entries[name]
		}
		if n == nil && op != "create" && op != "mkdir" {
			return fs.ErrNotExist
		}
		return do(dir, name, n)
	})
}

func (p *Process) handle(path string, n *node) *file {
	p.open++
	return &file{process: p, path: path, node: n}
}

// Create implements vfs.FS, as do the methods that follow.
func (p *Process) Create(path string) (f vfs.File, err error) {
	err = p.at("create", path, func(dir *node, name string, _ *node) error {
		dir.change(name, new(node))
		f = p.handle(path, dir.entries[name])
		return nil
	})
	return f, err
}

func (p *Process) Open(path string) (f vfs.File, err error) {
	err = p.at("open", path, func(_ *node, _ string, n *node) error {
		f = p.handle(path, n)
		return nil
	})
	return f, err
}

func (p *Process) OpenDir(path string) (vfs.Dir, error) { return p.Open(path) }

func (p *Process) List(path string) (names []string, err error) {
	err = p.at("list", path, func(_ *node, _ string, n *node) error {
		names = slices.Sorted(maps.Keys(n.entries))
		return nil
	})
	return names, err
}

func (p *Process) Mkdir(path string) error {
	return p.at("mkdir", path, func(dir *node, name string, n *node) error {
		if n != nil {
			return fs.ErrExist
		}
		dir.change(name, newDir())
		return nil
	})
}

// Rename works within one directory.
func (p *Process) Rename(from, to string) error {
	return p.at("rename", from, func(dir *node, _ string, n *node) error {
		dir.change(filepath.Base(to), n)
		return nil
	})
}

func (p *Process) Remove(path string) error {
	return p.at("remove", path, func(dir *node, name string, n *node) error {
		if len(n.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		dir.change(name, nil)
		return nil
	})
}

type file struct {
	process *Process
	path    string
	node    *node
	closed  bool
}

func (f *file) call(op string, do func(faulty bool) error) error {
	return f.process.call(op, f.path, func(faulty bool) error {
		if f.closed {
			panic("faultfs: " + op + " of the closed file " + f.path)
		}
		return do(faulty)
	})
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.call("read", func(bool) error {
		n = copy(p, f.node.data[min(offset, int64(len(f.node.data))):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.call("write", func(faulty bool) (err error) {
		d := f.process.disk
		n = len(p)
		if faulty && n > 0 {
			n = d.random.IntN(n)
		}
		if d.capacity > 0 {
			if room := len(f.node.data) + max(d.capacity-d.root.used(), 0) - int(offset); n > room {
				n, err = max(room, 0), syscall.ENOSPC
			}
		}
		if n > 0 {
			f.node.data = overwrite(f.node.data, int(offset), p[:n])
			f.node.writes = append(f.node.writes, write{int(offset), slices.Clone(p[:n])})
		}
		return err
	})
	return n, err
}

func (f *file) Allocate(size int64) error {
	return f.call("write", func(faulty bool) error {
		if d := f.process.disk; faulty || d.capacity > 0 && d.root.used()+int(size) > d.capacity {
			return syscall.ENOSPC
		}
		f.node.allocated += int(size)
		return nil
	})
}

func (f *file) Size() (size int64, err error) {
	err = f.call("size", func(bool) error {
		size = int64(len(f.node.data))
		return nil
	})
	return size, err
}

func (f *file) Sync() error {
	return f.call("sync", func(faulty bool) error {
		switch n := f.node; {
		case faulty:
			n.persist(f.process.disk.someOf())
		case n.entries == nil:
			n.persist(func() bool { return true })
		default:
			n.syncedEntries, n.changes = maps.Clone(n.entries), nil
		}
		return nil
	})
}

func (f *file) Close() error {
	f.process.disk.mu.Lock()
	defer f.process.disk.mu.Unlock()
	if f.closed {
		panic("faultfs: second close of " + f.path)
	}
	f.closed = true
	f.process.open--
	return nil
}
