package tcp

import (
	"net"

	"nsq/internal/bufpool"
)

// A socket is a connection with two more ways to use it. Where the system or
// the connection lacks them, it falls back on blocking calls.
type socket struct {
	net.Conn
	raw *rawSocket // may be nil
}

// readNew waits for bytes and returns them in a buffer of that size, which it
// does not hold while it waits.
func (s *socket) readNew(size int) (*bufpool.Buffer, error) {
	if s.raw != nil {
		return s.raw.readNew(size)
	}
	return readNew(s.Conn, min(size, layerBufferSize))
}

// wakeAt makes a read that has to wait go on waiting until so many bytes are
// there. It reports whether the socket can do that.
func (s *socket) wakeAt(bytes int) bool { return s.raw != nil && s.raw.wakeAt(bytes) }

// tryWrite writes as much as the socket takes at once, which may be nothing. It
// leaves errors for the blocking write of the rest to find.
func (s *socket) tryWrite(p []byte) int {
	if s.raw != nil {
		return s.raw.tryWrite(p)
	}
	return 0
}
