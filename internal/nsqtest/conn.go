// Package nsqtest talks to an nsqd from a test: frame by frame, over HTTP, or
// through go-nsq. Whatever goes wrong ends the test.
package nsqtest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"nsq/internal/proctest"
	"nsq/internal/protocol"
)

// A Conn is a TCP client that does only what it is told.
type Conn struct {
	net.Conn
	t testing.TB
	r *bufio.Reader
}

// Connect opens a connection and sends nothing. An address that is not host:port
// is a unix socket.
func Connect(t testing.TB, address string) *Conn {
	t.Helper()
	conn, err := net.Dial(networkOf(address), address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return &Conn{conn, t, bufio.NewReader(conn)}
}

func networkOf(address string) string {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return "unix"
	}
	return "tcp"
}

// Dial opens a connection and sends the magic.
func Dial(t testing.TB, address string) *Conn {
	t.Helper()
	return Connect(t, address).Raw(protocol.MagicV2)
}

// Raw sends bytes. It ignores a failure: the server may have closed on seeing
// the first of them, and the next read shows whether that was right.
func (c *Conn) Raw(data string) *Conn {
	c.SetWriteDeadline(time.Now().Add(proctest.Patience))
	io.WriteString(c, data)
	return c
}

// Send sends a command line.
func (c *Conn) Send(format string, args ...any) *Conn {
	return c.Raw(fmt.Sprintf(format, args...) + "\n")
}

// Body sends data with its size before it.
func (c *Conn) Body(data string) *Conn { return c.Raw(Sized(data)) }

// Int32 returns n as it is on the wire.
func Int32(n int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }

// Sized returns data with its size before it.
func Sized(data string) string { return Int32(len(data)) + data }

// MPUB returns the body of an MPUB.
func MPUB(messages ...string) string {
	body := Int32(len(messages))
	for _, m := range messages {
		body += Sized(m)
	}
	return body
}

// Frame returns the next frame.
func (c *Conn) Frame() (protocol.FrameType, string) {
	c.t.Helper()
	c.SetReadDeadline(time.Now().Add(proctest.Patience))
	var header struct{ Size, Type uint32 }
	if err := binary.Read(c.r, binary.BigEndian, &header); err != nil {
		c.t.Fatalf("reading a frame: %v", err)
	}
	data := make([]byte, header.Size-4)
	if _, err := io.ReadFull(c.r, data); err != nil {
		c.t.Fatalf("reading a frame: %v", err)
	}
	return protocol.FrameType(header.Type), string(data)
}

// Expect reads a frame, which must be this one.
func (c *Conn) Expect(kind protocol.FrameType, data string) *Conn {
	c.t.Helper()
	if gotKind, got := c.Frame(); gotKind != kind || got != data {
		c.t.Fatalf("got frame %d %q, want %d %q", gotKind, got, kind, data)
	}
	return c
}

// OK reads the response OK.
func (c *Conn) OK() *Conn {
	c.t.Helper()
	return c.Expect(protocol.FrameResponse, protocol.OK)
}

// Subscribe sends SUB and RDY.
func (c *Conn) Subscribe(topic, channel string, ready int) *Conn {
	c.t.Helper()
	return c.Send("SUB %s %s", topic, channel).OK().Send("RDY %d", ready)
}

// A Message is a delivery.
type Message struct {
	ID, Body string
	Attempts int
}

// Message reads a frame, which must be a message.
func (c *Conn) Message() Message {
	c.t.Helper()
	kind, data := c.Frame()
	if kind != protocol.FrameMessage {
		c.t.Fatalf("got frame %d %q, want a message", kind, data)
	}
	return Message{ID: data[10:26], Body: data[26:], Attempts: int(binary.BigEndian.Uint16([]byte(data[8:10])))}
}

// Sync returns once the server has run every command sent so far. The connection
// must be subscribed, with no frame on its way.
func (c *Conn) Sync() *Conn {
	c.t.Helper()
	const id = "0000000000000000"
	return c.Send("TOUCH "+id).Expect(protocol.FrameError, "E_TOUCH_FAILED TOUCH "+id+" failed ID not in flight")
}

// Closed waits for the server to close the connection without sending more.
func (c *Conn) Closed() {
	c.t.Helper()
	c.SetReadDeadline(time.Now().Add(proctest.Patience))
	if rest, err := io.ReadAll(c.r); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("got %.200q and error %v, want the connection closed", rest, err)
	}
}
