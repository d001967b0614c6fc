// Package express answers the plainest HTTP publishes without net/http's
// per-request work, which costs more than storing the message does.
//
// It is a short cut and not a second server. It takes only a request that is
// small, has arrived whole and is in one strict form (see parseHead), and gives
// it to the same handler as any other. At the first thing that is different,
// the connection goes to net/http for good, with the bytes that are unread.
package express

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"nsq/internal/httpapi"
)

// Serve is [httpapi.Serve] for a listener without TLS. For POST /pub and
// POST /mpub, h must keep nothing of a request once it returns, and its replies
// must be short.
func Serve(ctx context.Context, ln net.Listener, h http.Handler, log *slog.Logger) error {
	rest := &listener{Listener: ln, handler: h, accepted: make(chan accepted)}
	rest.ctx, rest.cancel = context.WithCancel(context.WithoutCancel(ctx)) // net/http must be the first to stop
	defer rest.tasks.Wait()
	defer rest.Close()
	rest.tasks.Go(rest.acceptAll)
	return httpapi.Serve(ctx, rest, h, log)
}

// A listener gives net/http the connections that have left the short cut.
type listener struct {
	net.Listener
	handler  http.Handler
	accepted chan accepted
	tasks    sync.WaitGroup

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
}

type accepted struct {
	conn net.Conn
	err  error
}

// acceptAll passes errors on too, so that net/http paces the retries or gives up.
func (l *listener) acceptAll() {
	for {
		conn, err := l.Listener.Accept()
		if err == nil {
			l.tasks.Go(func() { l.serve(conn) })
		} else if !l.pass(accepted{err: err}) || errors.Is(err, net.ErrClosed) {
			return
		}
	}
}

func (l *listener) serve(conn net.Conn) {
	stop := context.AfterFunc(l.ctx, func() { conn.Close() })
	rest := newSession(l.ctx, conn, l.handler).serve()
	if !stop() || rest == nil || !l.pass(accepted{conn: rest}) {
		conn.Close()
	}
}

func (l *listener) pass(a accepted) bool {
	select {
	case l.accepted <- a:
		return true
	case <-l.ctx.Done():
		return false
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case a := <-l.accepted:
		return a.conn, a.err
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.cancel()
	return l.Listener.Close()
}

// A resumedConn is a connection whose first bytes were read already.
type resumedConn struct {
	net.Conn
	unread []byte
}

func (c *resumedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		c.unread = nil
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// CloseWrite is how net/http keeps a refusal from being lost to a reset.
func (c *resumedConn) CloseWrite() error {
	if halves, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return halves.CloseWrite()
	}
	return errors.ErrUnsupported
}
