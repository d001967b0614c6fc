//go:build windows

package vfs

import (
	"errors"
	"syscall"

	"golang.org/x/sys/windows"
)

// IsFull reports whether err says that the disk or the user's quota is full.
func IsFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) ||
		errors.Is(err, syscall.ENOSPC)
}

// Windows cannot sync a directory; NTFS journals names by itself.
type journalledDir struct{}

func (journalledDir) Sync() error  { return nil }
func (journalledDir) Close() error { return nil }

func openDir(string) (Dir, error) { return journalledDir{}, nil }
