package nsqd

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"sync"

	"golang.org/x/sync/errgroup"

	"nsq/internal/daemon"
	"nsq/internal/httpapi"
	"nsq/nsqd/internal/httpserver"
	"nsq/nsqd/internal/httpserver/express"
	"nsq/nsqd/internal/statsd"
)

// Run serves until ctx ends, the node has drained, or a listener fails. It then
// closes every connection, saves what is unfinished and unlocks the data
// directory. After a clean stop it returns nil. Call it once.
func (n *Node) Run(ctx context.Context) error {
	// The broker's loops outlive the servers, whose last publishes may be
	// waiting for a sync.
	loops, stopLoops := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	wg.Go(func() { n.broker.Run(loops) })
	err := n.serve(ctx)
	stopLoops()
	wg.Wait()

	err = errors.Join(err, because("failed to save state", n.broker.Close()))
	n.client.Close()
	n.lock.Close()
	n.log.Flush()
	n.log.Info("NSQ: bye")
	return err
}

// serve runs everything that talks to peers.
func (n *Node) serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	log := n.log.Logger

	// The TCP server must be the one to close its connections: it first tells the
	// broker, which then hands nothing on from one closing consumer to the next.
	accepting, stopAccepting := context.WithCancel(context.WithoutCancel(ctx))
	tasks.Go(func() { n.announcer.Run(ctx) })
	tasks.Go(func() {
		n.awaitDrain(ctx)
		log.Info("NSQ: stopping")
		stop()
		n.tcp.Close()
		stopAccepting()
	})
	if n.certs != nil {
		tasks.Go(func() { n.certs.Watch(ctx) })
	}
	if n.opts.StatsdAddress != "" {
		tasks.Go(func() { statsd.Run(ctx, n.broker, n.statsdConfig()) })
	}

	daemon.LogListening(log, "TCP", n.listeners.tcp)
	group.Go(func() error {
		return because("TCP listener failed", daemon.Accept(accepting, n.gate.guard(n.listeners.tcp), log, n.tcp.ServeConn))
	})
	if ln := n.listeners.http; ln != nil {
		daemon.LogListening(log, "HTTP", ln)
		group.Go(func() error {
			return because("HTTP listener failed", express.Serve(ctx, n.gate.guard(ln), n.plainHandler(), log))
		})
	}
	if ln := n.listeners.https; ln != nil {
		daemon.LogListening(log, "HTTPS", ln)
		secure := tls.NewListener(n.gate.guard(ln), n.certs.ServerConfig())
		group.Go(func() error { return because("HTTPS listener failed", httpapi.Serve(ctx, secure, n.router, log)) })
	}
	return group.Wait()
}

func (n *Node) plainHandler() http.Handler {
	if n.opts.TLSRequired == TLSRequired {
		return httpserver.RequireTLS(daemon.Port(n.HTTPSAddr()))
	}
	return n.router
}

func (n *Node) statsdConfig() statsd.Config {
	o := &n.opts
	return statsd.Config{
		Log:              n.log.Logger,
		Address:          o.StatsdAddress,
		Interval:         o.StatsdInterval,
		Prefix:           o.StatsdPrefix,
		PacketSize:       o.StatsdUDPPacketSize,
		Memory:           o.StatsdMemStats,
		ExcludeEphemeral: o.StatsdExcludeEphemeral,
	}
}
