//go:build !unix

package tcp

import (
	"net"

	"nsq/internal/bufpool"
)

type rawSocket struct {
	readNew  func(size int) (*bufpool.Buffer, error)
	tryWrite func(p []byte) int
}

func newRawSocket(net.Conn) *rawSocket { return nil }
