//go:build !windows

package vfs

import (
	"errors"
	"os"
	"syscall"
)

// IsFull reports whether err says that the disk or the user's quota is full.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func openDir(path string) (Dir, error) {
	d, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return d, nil
}
