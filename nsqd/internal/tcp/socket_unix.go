//go:build unix

package tcp

import (
	"io"
	"net"
	"os"
	"syscall"

	"nsq/internal/bufpool"
)

// A rawSocket keeps its callbacks, and their arguments and results, so that a
// call allocates nothing.
type rawSocket struct {
	conn        syscall.RawConn
	read, write func(fd uintptr) bool
	control     func(fd uintptr)
	lowWater    int // 0 if it could not be set
	readSize    int
	received    *bufpool.Buffer
	readErr     error
	sending     []byte
	sent        int
}

func newRawSocket(nc net.Conn) *rawSocket {
	sc, ok := nc.(syscall.Conn)
	if !ok {
		return nil
	}
	conn, err := sc.SyscallConn()
	if err != nil {
		return nil
	}
	s := &rawSocket{conn: conn}
	s.read, s.write, s.control = s.readReady, s.writeReady, s.setLowWater
	return s
}

func (s *rawSocket) readNew(size int) (buf *bufpool.Buffer, err error) {
	s.readSize = size
	if err = s.conn.Read(s.read); err != nil {
		return nil, err
	}
	buf, s.received = s.received, nil
	return buf, s.readErr
}

func (s *rawSocket) readReady(fd uintptr) (done bool) {
	buf := bufpool.Get(s.readSize)
	n, err := 0, error(syscall.EINTR)
	for err == syscall.EINTR {
		n, err = syscall.Read(int(fd), buf.B[:cap(buf.B)])
	}
	if n > 0 {
		buf.B, s.received = buf.B[:n], buf
		return true
	}
	buf.Put()
	switch err {
	case syscall.EAGAIN:
		return false
	case nil:
		s.readErr = io.EOF
	default:
		s.readErr = os.NewSyscallError("read", err)
	}
	return true
}

func (s *rawSocket) wakeAt(bytes int) bool {
	s.lowWater = bytes
	return s.conn.Control(s.control) == nil && s.lowWater > 0
}

func (s *rawSocket) setLowWater(fd uintptr) {
	if syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, s.lowWater) != nil {
		s.lowWater = 0
	}
}

func (s *rawSocket) tryWrite(p []byte) int {
	s.sending, s.sent = p, 0
	s.conn.Write(s.write)
	s.sending = nil
	return max(s.sent, 0)
}

func (s *rawSocket) writeReady(fd uintptr) (done bool) {
	s.sent, _ = syscall.Write(int(fd), s.sending)
	return true
}
