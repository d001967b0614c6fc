// Package tcp owns nsqd's side of the V2 protocol: it turns bytes into calls of
// the broker, and the broker's messages into bytes.
//
// A connection has one goroutine, which reads. It handles all the commands that
// one read brought in as a batch, and writes their replies itself unless the
// socket would block. A second goroutine exists only while there is something
// else to send.
package tcp

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"nsq/nsqd/internal/auth"
	"nsq/nsqd/internal/broker"
)

// Config is what a Server needs. Most fields are nsqd's flags of the same name.
type Config struct {
	Log *slog.Logger

	MaxMsgSize, MaxBodySize                           int64
	MaxRdyCount, MaxOutputBufferSize, MaxDeflateLevel int

	MsgTimeout, MaxMsgTimeout, MaxReqTimeout, MaxDeferTimeout, MaxHeartbeatInterval time.Duration
	OutputBufferTimeout, MinOutputBufferTimeout, MaxOutputBufferTimeout             time.Duration

	Snappy, Deflate, TLSRequired bool
	TLS                          *tls.Config     // nil without a certificate
	Auth                         *auth.Authority // nil with auth off

	Region, Zone  string
	TopologyAware bool
}

// A Server serves the connections that it is given.
type Server struct {
	broker *broker.Broker
	cfg    Config
	ctx    context.Context // ends at Close
	cancel context.CancelFunc

	started      time.Time
	pacer        *pacer // of the writes that can wait
	processors   int64
	gathering    atomic.Int64 // connections whose deliveries are waiting for more
	stalledBytes atomic.Int64 // waiting for peers that are not reading
	deflaters    atomic.Int64 // compressors that connections are keeping

	serving sync.WaitGroup
	mu      sync.Mutex
	conns   map[*conn]struct{} // nil once closed
}

// New returns a server for b.
func New(b *broker.Broker, cfg Config) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	processors := int64(runtime.GOMAXPROCS(0))
	return &Server{
		broker: b, cfg: cfg, ctx: ctx, cancel: cancel, conns: map[*conn]struct{}{},
		started: time.Now(), processors: processors, pacer: nodePacer(processors),
	}
}

// ServeConn serves a client until it leaves, and closes the connection. That is
// fastest if nc is a syscall.Conn.
func (s *Server) ServeConn(nc net.Conn) {
	defer nc.Close()
	c := newConn(s, nc)
	if !s.add(c) {
		return
	}
	defer s.remove(c)
	c.end(c.serve())
}

func (s *Server) add(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conns == nil {
		return false
	}
	s.conns[c] = struct{}{}
	s.serving.Add(1)
	return true
}

func (s *Server) remove(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	s.serving.Done()
}

// Close closes every connection with no frame, and waits for their goroutines.
func (s *Server) Close() {
	s.broker.BeginStop()
	s.cancel()
	s.mu.Lock()
	conns := s.conns
	s.conns = nil
	s.mu.Unlock()
	for c := range conns {
		c.socket.Close()
	}
	s.serving.Wait()
}
