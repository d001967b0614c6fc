//go:build !windows

package daemon

import "syscall"

const errRefused = syscall.ECONNREFUSED
