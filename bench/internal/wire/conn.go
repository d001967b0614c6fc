// Package wire is the benchmarks' client of nsqd, over TCP and HTTP. It shares
// the machine with the server that it measures, so it allocates nothing per
// message: callers build commands in their own buffers, and frames are parsed
// where they were read.
package wire

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"nsq/internal/protocol"
)

const (
	minReadBuffer = 1 << 10   // what an idle connection holds
	maxReadBuffer = 256 << 10 // what a busy one grows to, unless a frame is larger
	maxFrameSize  = 1 << 30
)

// A Conn is one TCP connection to nsqd. It is for one goroutine, except that
// on an uncompressed connection Send and Barrier may run beside a reader.
type Conn struct {
	socket net.Conn
	detach func() bool // from the context of Dial
	r      io.Reader
	w      io.Writer
	flush  func() error // of the compressor, if any

	buf        []byte
	start, end int // buf[start:end] is read and not yet parsed

	messages []protocol.Message
	answers  []byte // FINs and REQs that Flush will send

	barrier atomic.Pointer[func()] // waits for the answer to Barrier
}

// Dial connects and negotiates opts. The connection is closed when ctx ends.
func Dial(ctx context.Context, addr string, opts Options) (*Conn, error) {
	socket, detach, err := Connect(ctx, addr)
	if err != nil {
		return nil, err
	}
	c := &Conn{socket: socket, detach: detach, r: socket, w: socket, buf: make([]byte, minReadBuffer)}
	if err := c.negotiate(opts); err != nil {
		c.Close()
		return nil, fmt.Errorf("%s: %w", addr, err)
	}
	return c, nil
}

// Connect opens a socket that is closed when ctx ends, unless detach is called
// first. That frees its reads and writes from the cost of deadlines.
func Connect(ctx context.Context, addr string) (socket net.Conn, detach func() bool, err error) {
	socket, err = new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, nil, err
	}
	return socket, context.AfterFunc(ctx, func() { socket.Close() }), nil
}

// Close closes the connection at once.
func (c *Conn) Close() {
	c.detach()
	c.socket.Close()
}

// Send writes whole commands.
func (c *Conn) Send(commands []byte) error {
	if _, err := c.w.Write(commands); err != nil || c.flush == nil {
		return err
	}
	return c.flush()
}

// Call sends one command and returns its reply, which is valid until the next
// read.
func (c *Conn) Call(command []byte) ([]byte, error) {
	if err := c.Send(command); err != nil {
		return nil, err
	}
	return c.reply()
}

// Replies waits for a reply, and returns how many have come.
func (c *Conn) Replies() (int, error) {
	n := 0
	for n == 0 || c.hasFrame() {
		f, err := c.next()
		switch {
		case err != nil:
			return n, err
		case f.says(protocol.OK):
			n++
		case !f.says(protocol.Heartbeat):
			return n, fmt.Errorf("got %.40q in place of OK", f.data())
		}
	}
	return n, nil
}

// IdleUntil only answers heartbeats until a time, which may have passed.
func (c *Conn) IdleUntil(t time.Time) error {
	if !time.Now().Before(t) {
		return nil
	}
	if err := c.socket.SetReadDeadline(t); err != nil {
		return err
	}
	reply, err := c.reply()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return c.socket.SetReadDeadline(time.Time{})
	}
	return cmp.Or(err, fmt.Errorf("got %.40q unasked", reply))
}

func (c *Conn) reply() ([]byte, error) {
	for {
		f, err := c.next()
		if err != nil {
			return nil, err
		}
		if !f.says(protocol.Heartbeat) {
			return f.data(), nil
		}
	}
}

// A frame is a whole one, in the connection's buffer.
type frame []byte

func (f frame) kind() protocol.FrameType { return protocol.FrameType(binary.BigEndian.Uint32(f[4:])) }

func (f frame) data() []byte { return f[protocol.FrameHeaderSize:] }

func (f frame) says(response string) bool {
	return f.kind() == protocol.FrameResponse && string(f.data()) == response
}

// next returns the next frame. It answers a heartbeat, and turns an error frame
// into an error. Earlier frames stay valid as long as hasFrame was true.
func (c *Conn) next() (frame, error) {
	for !c.hasFrame() {
		if err := c.fill(); err != nil {
			return nil, err
		}
	}
	f := frame(c.buf[c.start : c.start+c.frameSize()])
	c.start += len(f)
	switch {
	case len(f) < protocol.FrameHeaderSize:
		return nil, fmt.Errorf("nsqd sent a frame of %d bytes", len(f))
	case f.kind() == protocol.FrameError && !c.passesBarrier(f):
		return nil, fmt.Errorf("nsqd answered %s", f.data())
	case f.says(protocol.Heartbeat):
		return f, c.Send([]byte("NOP\n"))
	}
	return f, nil
}

// frameSize is how many bytes must be buffered to get further.
func (c *Conn) frameSize() int {
	if c.end-c.start < 4 {
		return 4
	}
	return 4 + int(min(binary.BigEndian.Uint32(c.buf[c.start:]), maxFrameSize))
}

func (c *Conn) hasFrame() bool { return c.end-c.start >= c.frameSize() }

// fill reads once, after moving the partial frame to the front of the buffer.
func (c *Conn) fill() error {
	need, partial := c.frameSize(), c.buf[c.start:c.end]
	if need > maxFrameSize {
		return fmt.Errorf("the peer is not nsqd: it sent %.40q", partial)
	}
	if need > len(c.buf) || (c.end == len(c.buf) && len(c.buf) < maxReadBuffer) {
		c.buf = make([]byte, max(2*need, min(4*len(c.buf), maxReadBuffer)))
	} else if c.start == 0 {
		return c.readMore()
	}
	c.start, c.end = 0, copy(c.buf, partial)
	return c.readMore()
}

func (c *Conn) readMore() error {
	n, err := c.r.Read(c.buf[c.end:])
	c.end += n
	if n == 0 && err != nil {
		return fmt.Errorf("reading from nsqd: %w", err)
	}
	return nil
}
