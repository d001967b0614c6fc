package vfs

import (
	"os"
	"syscall"
)

// Sync uses fdatasync, which saves a journal commit when a reused file is
// overwritten and only its modification time has changed.
func (f osFile) Sync() error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	if err := raw.Control(func(fd uintptr) {
		for failure = syscall.EINTR; failure == syscall.EINTR; {
			failure = syscall.Fdatasync(int(fd))
		}
	}); err != nil {
		return err
	}
	if failure != nil {
		return &os.PathError{Op: "sync", Path: f.Name(), Err: failure}
	}
	return nil
}
