//go:build !windows

package main

import (
	"errors"
	"syscall"
)

func readerIsGone(err error) bool { return errors.Is(err, syscall.EPIPE) }
