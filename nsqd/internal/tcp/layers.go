package tcp

import (
	"crypto/tls"
	"io"
	"net"
	"sync"
	"time"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/flate"

	"nsq/internal/bufpool"
)

const handshakeTimeout = 5 * time.Second

// An encoder is TLS or compression on the way out. Each writes to the next, and
// the last to output.encoded, so none waits for the network and a flush is one
// write to the socket.
type encoder interface {
	// Write passes on all of p, so that the peer can read it.
	io.Writer
	// trim lets go of memory that is only kept for speed or for a better ratio.
	trim()
}

// encode consumes frames, which may be nil, and returns what to write.
func (o *output) encode(frames *bufpool.Buffer, trim bool) *bufpool.Buffer {
	if frames != nil {
		_, err := o.encoder.Write(frames.B)
		frames.Put()
		if err != nil {
			o.fail(err)
		}
	}
	if trim {
		o.encoder.trim()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	encoded := o.encoded
	o.encoded = nil
	return encoded
}

// A wire is the connection as its lowest layer sees it.
type wire struct {
	net.Conn
	in     *input
	out    *output
	direct bool // during the handshake, writes go to the socket
}

func (w *wire) Read(p []byte) (int, error) { return w.in.Read(p) }

// Write takes the lock because TLS also writes while it reads, to answer a key
// update.
func (w *wire) Write(p []byte) (int, error) {
	if w.direct {
		return w.Conn.Write(p)
	}
	o := w.out
	o.mu.Lock()
	defer o.mu.Unlock()
	o.encoded = o.encoded.Grow(len(p))
	o.encoded.B = append(o.encoded.B, p...)
	return len(p), nil
}

func (c *conn) wire() *wire { return &wire{Conn: c.socket.Conn, in: c.in, out: &c.out} }

type tlsEncoder struct{ *tls.Conn }

func (tlsEncoder) trim() {}

// startTLS runs the handshake. Nothing else may be writing.
func (c *conn) startTLS() (*tls.ConnectionState, error) {
	w := c.wire()
	secure := tls.Server(w, c.server.cfg.TLS)
	c.socket.SetDeadline(time.Now().Add(handshakeTimeout))
	defer c.socket.SetDeadline(time.Time{})
	c.progressed = false // or beforeRead would move the deadline
	w.direct = true
	if err := secure.Handshake(); err != nil {
		return nil, err
	}
	w.direct = false
	c.in, c.out.encoder = &input{layer: secure}, tlsEncoder{secure}
	return new(secure.ConnectionState()), nil
}

// below returns what a compressor writes to.
func (c *conn) below() io.Writer {
	if c.out.encoder != nil {
		return c.out.encoder
	}
	return c.wire()
}

func (c *conn) startSnappy() {
	c.in, c.out.encoder = &input{layer: snappy.NewReader(c.in)}, &snappyEncoder{to: c.below()}
}

func (c *conn) startDeflate(level int) {
	c.in, c.out.encoder = &input{layer: flate.NewReader(c.in)}, &deflateEncoder{to: c.below(), level: level, server: c.server}
}

// A collector gathers a compressor's many small writes into one.
type collector struct{ buf *bufpool.Buffer }

func (c *collector) Write(p []byte) (int, error) {
	c.buf = c.buf.Grow(len(p))
	c.buf.B = append(c.buf.B, p...)
	return len(p), nil
}

// passOn writes what has been gathered, but for its first bytes.
func (c *collector) passOn(to io.Writer, skip int) error {
	_, err := to.Write(c.buf.B[skip:])
	c.buf.Put()
	c.buf = nil
	return err
}

// Snappy's chunks stand alone, so a writer is only borrowed for one flush.
type snappyEncoder struct {
	to      io.Writer
	out     collector
	started bool
}

var snappyWriters = sync.Pool{New: func() any { return snappy.NewBufferedWriter(nil) }}

// streamIdentifierSize is that of the chunk with which each snappy.Writer starts.
const streamIdentifierSize = 10

func (e *snappyEncoder) Write(p []byte) (int, error) {
	w := snappyWriters.Get().(*snappy.Writer)
	defer snappyWriters.Put(w)
	w.Reset(&e.out)
	w.Write(p) // a collector takes everything
	w.Flush()
	w.Reset(nil)
	skip := 0
	if e.started {
		skip = streamIdentifierSize
	}
	e.started = true
	return len(p), e.out.passOn(e.to, skip)
}

func (*snappyEncoder) trim() {}

// maxKeptDeflaters bounds the compressors, about 1 MB each, that connections
// keep between flushes for their history. Others borrow one for each flush:
// after a sync flush, a fresh compressor's blocks continue the stream.
const maxKeptDeflaters = 64

var deflaters [flate.BestCompression + 1]sync.Pool

type deflateEncoder struct {
	server *Server
	to     io.Writer
	level  int
	out    collector
	kept   *flate.Writer
}

func (e *deflateEncoder) Write(p []byte) (int, error) {
	if e.kept == nil {
		w, pooled := deflaters[e.level].Get().(*flate.Writer)
		if !pooled {
			w, _ = flate.NewWriter(nil, e.level) // the level has been checked
		}
		w.Reset(&e.out)
		e.kept = w
		if e.server.deflaters.Add(1) > maxKeptDeflaters {
			defer e.trim()
		}
	}
	e.kept.Write(p) // a collector takes everything
	e.kept.Flush()
	return len(p), e.out.passOn(e.to, 0)
}

func (e *deflateEncoder) trim() {
	if e.kept != nil {
		deflaters[e.level].Put(e.kept)
		e.kept = nil
		e.server.deflaters.Add(-1)
	}
}
