//go:build !unix

package tcp

import (
	"net"

	"nsq/internal/bufpool"
)

type rawSocket struct {
	readNew  func(size int) (*bufpool.Buffer, error)
	wakeAt   func(bytes int) bool
	tryWrite func(p []byte) int
}

func newRawSocket(net.Conn) *rawSocket { return nil }
