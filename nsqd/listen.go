package nsqd

import (
	"log/slog"
	"net"
	"sync/atomic"

	"nsq/internal/daemon"
)

// listeners are a node's ports. Those that are off are nil.
type listeners struct{ tcp, http, https net.Listener }

func (o *Options) listen(withTLS bool) (l listeners, err error) {
	l.tcp, err = daemon.Listen(o.TCPAddress)
	if err == nil && o.HTTPAddress != "" {
		l.http, err = daemon.Listen(o.HTTPAddress)
	}
	if err == nil && o.HTTPSAddress != "" && withTLS {
		l.https, err = daemon.ListenTCP(o.HTTPSAddress)
	}
	return l, err
}

func (l listeners) close() {
	for _, ln := range []net.Listener{l.tcp, l.http, l.https} {
		if ln != nil {
			ln.Close()
		}
	}
}

func addrOf(ln net.Listener) net.Addr {
	if ln == nil {
		return nil
	}
	return ln.Addr()
}

// A gate caps the connections of all listeners together, so that peers cannot
// take the descriptors that storage needs.
type gate struct {
	log           *slog.Logger
	limit         int64
	open, refused atomic.Int64
}

// connectionLimit leaves a quarter of a process's descriptors to files: at
// least 32 and at most 4,096 of them.
func connectionLimit(descriptors int64) int64 {
	return max(descriptors-min(max(descriptors/4, 32), 4096), descriptors/4)
}

// idleFileLimit is how many data files may stay open between uses. The rest of
// what connections leave is for those in use, and for the process's own needs.
func idleFileLimit(descriptors int64) int64 {
	const own = 24
	return max((descriptors-connectionLimit(descriptors)-own)*3/4, 1)
}

// guard returns ln with the connections over the limit closed and left out.
func (g *gate) guard(ln net.Listener) net.Listener { return gatedListener{ln, g} }

type gatedListener struct {
	net.Listener
	gate *gate
}

func (l gatedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.gate.open.Add(1) <= l.gate.limit {
			return l.gate.admit(conn), nil
		}
		l.gate.open.Add(-1)
		l.gate.refused.Add(1)
		conn.Close()
		l.gate.log.Warn("NSQ: closed a connection over the limit; raise the limit on open files (ulimit -n) to allow more",
			"remote", conn.RemoteAddr(), "limit", l.gate.limit)
	}
}

// admit wraps the concrete types, to keep their raw access, vectored writes and
// half-close.
func (g *gate) admit(conn net.Conn) net.Conn {
	if unix, ok := conn.(*net.UnixConn); ok {
		return &unixConn{unix, place{gate: g}}
	}
	return &tcpConn{conn.(*net.TCPConn), place{gate: g}}
}

// A place is one connection's share of a gate's limit.
type place struct {
	gate *gate
	left atomic.Bool
}

func (p *place) leave() {
	if !p.left.Swap(true) {
		p.gate.open.Add(-1)
	}
}

type tcpConn struct {
	*net.TCPConn
	place place
}

func (c *tcpConn) Close() error {
	defer c.place.leave()
	return c.TCPConn.Close()
}

type unixConn struct {
	*net.UnixConn
	place place
}

func (c *unixConn) Close() error {
	defer c.place.leave()
	return c.UnixConn.Close()
}
