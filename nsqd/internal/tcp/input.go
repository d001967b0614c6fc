package tcp

import (
	"bytes"
	"errors"
	"io"

	"nsq/internal/bufpool"
	"nsq/internal/protocol"
)

const (
	socketBufferSize = 64 << 10
	layerBufferSize  = protocol.MaxLineSize

	// A large body is read straight to its place. The next may be large too, so
	// the buffer takes little more than the words and the size before it.
	largeSize        = socketBufferSize / 2
	betweenLargeSize = 1 << 10
)

var errLineTooLong = errors.New("command line is too long")

// An input is like a bufio.Reader whose buffer is borrowed only while it holds
// bytes. It is a protocol.Source.
type input struct {
	unread []byte
	buf    *bufpool.Buffer

	layer io.Reader // TLS or a decompressor; if nil, it reads the socket
	conn  *conn
	large bool // a large body has been asked for since the buffer was filled
}

// more waits for more bytes, and keeps those that are unread.
func (in *input) more() (err error) {
	size := socketBufferSize
	if in.large {
		size, in.large = betweenLargeSize, false
	}
	if len(in.unread) == 0 {
		in.release()
		if in.layer != nil {
			in.buf, err = readNew(in.layer, layerBufferSize)
		} else {
			in.buf, err = in.conn.readNew(size)
		}
		if err == nil {
			in.unread = in.buf.B
		}
		return err
	}
	in.buf.B = append(in.buf.B[:0], in.unread...)
	if cap(in.buf.B) < protocol.MaxLineSize { // it must hold a whole line
		in.buf = in.buf.Move(socketBufferSize)
	}
	kept, all := len(in.buf.B), in.buf.B[:cap(in.buf.B)]
	n, err := in.readDirect(all[kept:])
	in.unread = all[:kept+n]
	return err
}

func (in *input) readDirect(p []byte) (int, error) {
	if in.layer != nil {
		return io.ReadAtLeast(in.layer, p, 1)
	}
	if err := in.conn.beforeRead(); err != nil {
		return 0, err
	}
	return in.conn.socket.Read(p)
}

func readNew(r io.Reader, size int) (*bufpool.Buffer, error) {
	buf := bufpool.Get(size)
	n, err := io.ReadAtLeast(r, buf.B[:cap(buf.B)], 1)
	if err != nil {
		buf.Put()
		return nil, err
	}
	buf.B = buf.B[:n]
	return buf, nil
}

func (in *input) release() {
	in.buf.Put()
	in.buf, in.unread = nil, nil
}

// line returns the next line without its newline. It is valid until the next call.
func (in *input) line() ([]byte, error) {
	for searched := 0; ; {
		window := in.unread[:min(len(in.unread), protocol.MaxLineSize)]
		if i := bytes.IndexByte(window[searched:], '\n'); i >= 0 {
			in.unread = in.unread[searched+i+1:]
			return window[:searched+i], nil
		}
		searched = len(window)
		if searched == protocol.MaxLineSize {
			return nil, errLineTooLong
		}
		if err := in.more(); err != nil {
			return nil, err
		}
	}
}

func (in *input) Buffered() int { return len(in.unread) }

func (in *input) Peek(n int) ([]byte, error) {
	for len(in.unread) < n {
		if err := in.more(); err != nil {
			return nil, err
		}
	}
	return in.unread[:n], nil
}

// Discard drops bytes that Peek has returned.
func (in *input) Discard(n int) (int, error) {
	in.unread = in.unread[n:]
	return n, nil
}

func (in *input) Read(p []byte) (int, error) {
	if len(p) >= largeSize && in.conn != nil && in.conn.in == in { // beneath a layer, p is no body
		in.large = true
	}
	if len(in.unread) == 0 {
		if in.large || len(p) >= largeSize {
			return in.readDirect(p)
		}
		if err := in.more(); err != nil {
			return 0, err
		}
	}
	n := copy(p, in.unread)
	in.unread = in.unread[n:]
	return n, nil
}
