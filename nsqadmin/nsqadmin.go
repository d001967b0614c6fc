// Package nsqadmin serves a web UI and a JSON API over a cluster. It stores
// nothing and holds no secret; all that it remembers is which nodes it has seen.
//
//	opts := nsqadmin.NewOptions()
//	opts.LookupdHTTPAddresses = []string{"127.0.0.1:4161"}
//	server, err := nsqadmin.New(opts)
//	if err != nil { ... }
//	err = server.Run(ctx)
package nsqadmin

import (
	"context"
	"net"
	"net/http"
	"sync"

	"nsq/internal/cluster"
	"nsq/internal/daemon"
	"nsq/internal/httpapi"
	"nsq/internal/httpapi/monitor"
	"nsq/internal/logging"
	"nsq/internal/resolve"
)

// A Server is one nsqadmin.
type Server struct {
	opts Options // as at the start; /config changes lookupds and the log's level
	parsed

	log      *logging.Logger
	listener net.Listener
	handler  http.Handler
	client   *httpapi.Client // for nodes and lookupds
	outside  *httpapi.Client // for Graphite and notifications
	cluster  *cluster.Client
	resolver resolve.Resolver
	roster   roster
	notifier *notifier
	ui       *ui

	mu       sync.Mutex
	lookupds []string // replaced, never changed in place
}

// New checks the options and opens the listener, which only Run closes.
func New(opts *Options) (*Server, error) {
	p, err := opts.parse()
	if err != nil {
		return nil, err
	}
	s := &Server{opts: *opts, parsed: p, log: opts.NewLogger(), lookupds: opts.LookupdHTTPAddresses}
	s.client, s.outside = opts.newClient(p.clusterTLS), opts.newClient(p.outsideTLS)
	s.cluster = cluster.NewClient(s.client)
	s.notifier = newNotifier(opts.NotificationHTTPEndpoint, s.outside, s.log.Logger)
	if s.ui, err = newUI(opts.DevStaticDir, p.basePath, s.graphiteOrigin()); err != nil {
		return nil, err
	}

	router, err := httpapi.NewRouter(s.log.Logger, opts.HTTPTrustedOrigins)
	if err != nil {
		return nil, err
	}
	for _, route := range s.routes() {
		route.Path = p.basePath + route.Path
		router.Add(route)
	}
	s.handler = compressed(router)

	if s.listener, err = daemon.ListenTCP(opts.HTTPAddress); err != nil {
		return nil, err
	}
	return s, nil
}

// HTTPAddr returns the address of the UI and the API, with its real port.
func (s *Server) HTTPAddr() net.Addr { return s.listener.Addr() }

// Run serves until ctx ends, when it returns nil, or until the listener fails. Call it once.
func (s *Server) Run(ctx context.Context) error {
	defer s.log.Flush()
	defer s.client.Close()
	defer s.outside.Close()
	defer s.notifier.wait()

	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher.Go(func() { s.watchNodes(ctx) })

	daemon.LogListening(s.log.Logger, "HTTP", s.listener)
	return httpapi.Serve(ctx, s.listener, s.handler, s.log.Logger)
}

func (s *Server) routes() []httpapi.Route {
	const get, post, put, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete
	route := func(method, path string, h httpapi.Handler) httpapi.Route {
		return httpapi.Route{Method: method, Path: path, Handler: h}
	}
	// Pages ask for these many times over.
	quiet := func(path string, h httpapi.Handler) httpapi.Route {
		return httpapi.Route{Method: get, Path: path, Handler: h, Quiet: true}
	}

	routes := []httpapi.Route{
		route(get, "/api/topics", s.open(listTopics)),
		route(get, "/api/topics/:topic", s.open(showTopic)),
		route(get, "/api/topics/:topic/:channel", s.open(showChannel)),
		route(get, "/api/nodes", s.open(listNodes)),
		route(get, "/api/nodes/:node", s.open(showNode)),
		quiet("/api/counter", s.open(showCounter)),
		quiet("/api/overview", s.open(s.showOverview)),
		route(get, "/api/policy", s.open(relayed(showPolicies))),

		route(post, "/api/topics", s.adminOnly(create)),
		route(post, "/api/topics/:topic", s.adminOnly(act)),
		route(post, "/api/topics/:topic/:channel", s.adminOnly(act)),
		route(del, "/api/topics/:topic", s.adminOnly(remove)),
		route(del, "/api/topics/:topic/:channel", s.adminOnly(remove)),
		route(del, "/api/nodes/:node", s.adminOnly(tombstone)),
		route(del, "/api/vanished", s.adminOnly(s.forgetNode)),
		quiet("/api/messages", s.adminOnly(relayed(listMessages))), // a search may be for private data
		route(post, "/api/message/delete", s.adminOnly(relayed(actOnMessage("delete")))),
		route(post, "/api/message/retry", s.adminOnly(relayed(actOnMessage("retry")))),
		route(post, "/api/dead/empty", s.adminOnly(relayed(actOnDead("empty")))),
		route(post, "/api/dead/retry", s.adminOnly(relayed(actOnDead("retry")))),
		route(post, "/api/publish", s.adminOnly(relayed(publish))),
		route(put, "/api/policy", s.adminOnly(relayed(setPolicy))),
		route(del, "/api/policy", s.adminOnly(relayed(deletePolicy))),
		route(put, "/api/drain", s.adminOnly(relayed(s.drain))),

		quiet("/api/graphite", s.graphiteRate),
		route(get, "/config/:key", s.fromConfigPeers(s.options().Get)),
		route(put, "/config/:key", s.fromConfigPeers(s.putOption)),
		quiet("/ping", ping),
		quiet("/static/*asset", s.ui.serveAsset),
		quiet("/fonts/*asset", s.ui.serveAsset),
		monitor.MetricsRoute(s.log.Logger),
	}
	for _, path := range pagePaths {
		routes = append(routes, route(get, path, s.servePage))
	}
	if s.proxiesGraphite() {
		routes = append(routes, quiet("/render", s.proxyGraphite))
	}
	return routes
}

func (s *Server) configuredLookupds() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lookupds
}

// sources returns where the cluster is now. Lookupds set through /config win over nodes.
func (s *Server) sources(ctx context.Context) (cluster.Sources, error) {
	lookupds := s.configuredLookupds()
	if len(lookupds) == 0 {
		nsqds, err := s.resolver.Expand(ctx, s.opts.NSQDHTTPAddresses...)
		return cluster.Sources{NSQDs: nsqds}, err
	}
	lookupds, err := s.resolver.Expand(ctx, lookupds...)
	if err != nil && len(lookupds) > 0 {
		s.log.Warn("LOOKUPD: cannot look up a name", "err", err)
		err = nil
	}
	return cluster.Sources{Lookupds: lookupds}, err
}
