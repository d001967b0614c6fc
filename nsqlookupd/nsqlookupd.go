// Package nsqlookupd is the directory of a cluster: nsqd nodes register their
// topics and channels over TCP, and consumers look them up over HTTP. It stores
// nothing and contacts no one.
//
//	server, err := nsqlookupd.New(nsqlookupd.NewOptions())
//	if err != nil { ... }
//	err = server.Run(ctx)
package nsqlookupd

import (
	"context"
	"encoding/json"
	"net"

	"golang.org/x/sync/errgroup"

	"nsq/internal/daemon"
	"nsq/internal/httpapi"
	"nsq/internal/httpapi/monitor"
	"nsq/internal/logging"
	"nsq/internal/lookupwire"
	"nsq/internal/version"
	"nsq/nsqlookupd/internal/registry"
)

// A Server is one nsqlookupd.
type Server struct {
	log          *logging.Logger
	tcp          *tcpServer
	router       *httpapi.Router
	tcpListener  net.Listener
	httpListener net.Listener
}

// New checks the options and opens the listeners, which only Run closes.
func New(opts *Options) (*Server, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	s := &Server{log: opts.NewLogger()}
	reg := registry.New(opts.InactiveProducerTimeout, opts.TombstoneLifetime)

	var err error
	if s.router, err = httpapi.NewRouter(s.log.Logger, opts.HTTPTrustedOrigins); err != nil {
		return nil, err
	}
	s.router.Add(api{reg}.routes()...)
	s.router.Add(monitor.PprofRoutes("/debug/pprof")...)
	s.router.Add(monitor.MetricsRoute(s.log.Logger, collector{reg}))

	if s.tcpListener, err = daemon.ListenTCP(opts.TCPAddress); err != nil {
		return nil, err
	}
	if s.httpListener, err = daemon.ListenTCP(opts.HTTPAddress); err != nil {
		s.tcpListener.Close()
		return nil, err
	}
	self, _ := json.Marshal(lookupwire.Daemon{ // strings and integers always encode
		BroadcastAddress: opts.BroadcastAddress,
		Hostname:         daemon.Hostname(),
		HTTPPort:         daemon.Port(s.HTTPAddr()),
		TCPPort:          daemon.Port(s.TCPAddr()),
		Version:          version.Number,
	})
	s.tcp = &tcpServer{log: s.log.Logger, registry: reg, self: string(self), inactiveAfter: opts.InactiveProducerTimeout}
	return s, nil
}

// TCPAddr returns the address at which nodes register, with its real port.
func (s *Server) TCPAddr() net.Addr { return s.tcpListener.Addr() }

// HTTPAddr returns the address of the HTTP API, with its real port.
func (s *Server) HTTPAddr() net.Addr { return s.httpListener.Addr() }

// Run serves until ctx ends, when it returns nil, or until a listener fails.
// Either way it closes every connection first. Call it once.
func (s *Server) Run(ctx context.Context) error {
	defer s.log.Flush()
	log := s.log.Logger
	daemon.LogListening(log, "TCP", s.tcpListener)
	daemon.LogListening(log, "HTTP", s.httpListener)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return daemon.Accept(ctx, s.tcpListener, log, s.tcp.serve) })
	group.Go(func() error { return httpapi.Serve(ctx, s.httpListener, s.router, log) })
	return group.Wait()
}
