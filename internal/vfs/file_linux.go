package vfs

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Sync uses fdatasync, which saves a journal commit when a reused file is
// overwritten and only its modification time has changed.
func (f osFile) Sync() error { return f.call("sync", syscall.Fdatasync) }

func (f osFile) Allocate(size int64) error {
	return f.call("write", func(fd int) error { return syscall.Fallocate(fd, 0, 0, size) })
}

func (f osFile) Advise(advice Advice) {
	code := [...]int{Sequential: unix.FADV_SEQUENTIAL, Uncached: unix.FADV_DONTNEED}[advice]
	f.call("advise", func(fd int) error { return unix.Fadvise(fd, 0, 0, code) })
}

func (f osFile) call(op string, do func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	failure := error(syscall.EINTR)
	if err := raw.Control(func(fd uintptr) {
		for failure == syscall.EINTR {
			failure = do(int(fd))
		}
	}); err != nil {
		return err
	}
	if failure != nil {
		return &os.PathError{Op: op, Path: f.Name(), Err: failure}
	}
	return nil
}
