package express

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"nsq/internal/bufpool"
)

const (
	// A head must fit the buffer that an idle connection holds.
	idleBufferSize = 4 << 10
	maxRequestSize = 64 << 10

	// A request that takes longer than patience to arrive is left to net/http
	// and its time-outs, so the larger buffer is never held for long.
	patience    = time.Second
	idleTimeout = 15 * time.Minute
)

// A session is one connection while it is on the short cut. It uses the same
// request and reply again and again.
type session struct {
	conn    net.Conn
	handler http.Handler
	in      *bufpool.Buffer // bytes that are not handled yet
	served  bool

	request *http.Request
	body    bytes.Reader
	reply   reply
}

func newSession(ctx context.Context, conn net.Conn, handler http.Handler) *session {
	s := &session{conn: conn, handler: handler, reply: reply{header: http.Header{}}}
	s.request = (&http.Request{
		Method: http.MethodPost, URL: new(url.URL), Header: http.Header{},
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Body: io.NopCloser(&s.body), RemoteAddr: conn.RemoteAddr().String(),
	}).WithContext(ctx)
	return s
}

// serve answers requests for as long as it can. It returns the connection for
// net/http to go on with, or nil if that is finished.
func (s *session) serve() net.Conn {
	s.in = bufpool.Get(idleBufferSize)
	defer func() { s.in.Put() }()
	for {
		if s.served && !s.awaitRequest() {
			return nil
		}
		h, ok := s.receive()
		if !ok {
			s.conn.SetDeadline(time.Time{})
			return &resumedConn{s.conn, bytes.Clone(s.in.B)}
		}
		if s.answer(h) != nil {
			return nil
		}
		s.served = true
		s.discard(h.size + h.bodySize)
	}
}

// awaitRequest waits for the first bytes of a further request. Like net/http it
// skips the line ends that old clients send after a body.
func (s *session) awaitRequest() bool {
	for {
		if s.discard(len(s.in.B) - len(bytes.TrimLeft(s.in.B, "\r\n"))); len(s.in.B) > 0 {
			return true
		}
		if s.read() != nil {
			return false
		}
	}
}

// receive reads until the buffer starts with a whole request of the plain form.
func (s *session) receive() (h head, ok bool) {
	for waiting := false; ; waiting = true {
		h, err := parseHead(s.in.B)
		size := h.size + h.bodySize
		switch {
		case err == nil && size <= len(s.in.B):
			return h, true
		case err == errUnusual, err == errIncomplete && len(s.in.B) >= idleBufferSize, err == nil && size > maxRequestSize:
			return h, false
		case err == nil && size > cap(s.in.B):
			s.in = s.in.Move(size)
		}
		if !waiting {
			s.conn.SetReadDeadline(time.Now().Add(patience))
		}
		if s.read() != nil {
			return h, false
		}
	}
}

func (s *session) read() error {
	n, err := s.conn.Read(s.in.B[len(s.in.B):cap(s.in.B)])
	s.in.B = s.in.B[:len(s.in.B)+n]
	return err
}

func (s *session) discard(n int) {
	s.in.B = s.in.B[:copy(s.in.B, s.in.B[n:])]
	if cap(s.in.B) > idleBufferSize && len(s.in.B) == 0 {
		s.in = s.in.Move(idleBufferSize)
	}
}

func (s *session) answer(h head) error {
	r := s.request
	r.URL.Path, r.ContentLength = h.path, int64(h.bodySize)
	update(&r.URL.RawQuery, h.query)
	update(&r.Host, h.host)
	if h.authorization == nil {
		clear(r.Header)
	} else if r.Header.Get("Authorization") != string(h.authorization) {
		r.Header.Set("Authorization", string(h.authorization))
	}
	s.body.Reset(s.in.B[h.size:][:h.bodySize])
	s.reply.reset()
	s.handler.ServeHTTP(&s.reply, r)
	s.body.Reset(nil)

	now := time.Now()
	s.conn.SetDeadline(now.Add(idleTimeout)) // for this reply and the next request
	_, err := s.conn.Write(s.reply.encode(now))
	return err
}

// update sets a string, and allocates only if that changes it.
func update(s *string, to []byte) {
	if *s != string(to) {
		*s = string(to)
	}
}

// A reply is an http.ResponseWriter that holds everything until it is encoded.
type reply struct {
	header     http.Header
	status     int
	body, wire bytes.Buffer
}

func (r *reply) Header() http.Header               { return r.header }
func (r *reply) WriteHeader(status int)            { r.status = status }
func (r *reply) Write(p []byte) (int, error)       { return r.body.Write(p) }
func (r *reply) WriteString(s string) (int, error) { return r.body.WriteString(s) }

func (r *reply) reset() {
	clear(r.header)
	r.status = http.StatusOK
	r.body.Reset()
	r.wire.Reset()
}

func (r *reply) encode(now time.Time) []byte {
	b := strconv.AppendInt(append(r.wire.AvailableBuffer(), "HTTP/1.1 "...), int64(r.status), 10)
	b = append(append(b, ' '), http.StatusText(r.status)...)
	b = now.UTC().AppendFormat(append(b, "\r\nDate: "...), http.TimeFormat)
	b = strconv.AppendInt(append(b, "\r\nContent-Length: "...), int64(r.body.Len()), 10)
	r.wire.Write(append(b, "\r\n"...))
	delete(r.header, "Content-Length")
	r.header.Write(&r.wire)
	r.wire.WriteString("\r\n")
	r.wire.Write(r.body.Bytes())
	return r.wire.Bytes()
}
