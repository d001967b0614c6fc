// Package nsqd is the daemon that receives, stores and delivers messages. It
// wires the broker to its ports, its lookupds and its monitoring, and can be
// embedded in another program; see the example.
package nsqd

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"nsq/internal/daemon"
	"nsq/internal/httpapi"
	"nsq/internal/logging"
	"nsq/internal/lookupwire"
	"nsq/internal/version"
	"nsq/nsqd/internal/announce"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/httpserver"
	"nsq/nsqd/internal/metrics"
	"nsq/nsqd/internal/statsd"
	"nsq/nsqd/internal/tcp"
)

// A Node is one nsqd.
type Node struct {
	loaded
	log       *logging.Logger
	lock      io.Closer
	listeners listeners
	gate      gate
	announcer *announce.Announcer
	broker    *broker.Broker
	tcp       *tcp.Server
	router    *httpapi.Router

	drainStarted chan struct{}

	mu   sync.Mutex // guards opts.Policies, and orders the starts and ends of draining
	opts Options    // its other fields do not change after New
}

// New locks the data directory, checks the options, opens the ports and recovers
// what is stored. Only [Node.Run] lets go of these again.
func New(opts *Options) (*Node, error) {
	n := &Node{opts: *opts, log: opts.NewLogger(), drainStarted: make(chan struct{}, 1)}
	var err error
	if n.lock, err = lockDirectory(opts.dataPath()); err != nil {
		return nil, cannotStart(err)
	}
	if err = cannotStart(n.prepare()); err == nil {
		err = n.open()
	}
	if err != nil {
		n.listeners.close()
		n.lock.Close()
		return nil, err
	}
	return n, nil
}

// prepare does everything that needs no stored data.
func (n *Node) prepare() (err error) {
	o, log := &n.opts, n.log.Logger
	if n.loaded, err = o.load(log); err != nil {
		return err
	}
	log.Info(fmt.Sprintf("ID: %d", o.NodeID))
	if n.listeners, err = o.listen(n.certs != nil); err != nil {
		return err
	}
	n.gate.log, n.gate.limit = log, connectionLimit(descriptorLimit())

	o.BroadcastTCPPort = cmp.Or(o.BroadcastTCPPort, daemon.Port(n.TCPAddr()))
	o.BroadcastHTTPPort = cmp.Or(o.BroadcastHTTPPort, daemon.Port(n.HTTPAddr()))
	o.StatsdPrefix = statsd.ResolvePrefix(o.StatsdPrefix, o.BroadcastAddress, o.BroadcastHTTPPort)
	n.announcer, err = announce.New(announce.Config{
		Addresses: o.LookupdAddresses,
		Client:    n.client,
		Names:     func() map[string][]string { return n.broker.Names() },
		Self: lookupwire.Producer{
			Daemon: lookupwire.Daemon{
				BroadcastAddress: o.BroadcastAddress,
				Hostname:         daemon.Hostname(),
				HTTPPort:         o.BroadcastHTTPPort,
				TCPPort:          o.BroadcastTCPPort,
				Version:          version.Number,
			},
			TopologyZone:   o.TopologyZone,
			TopologyRegion: o.TopologyRegion,
		},
	}, log)
	return err
}

// open recovers the broker and builds the servers on it.
func (n *Node) open() (err error) {
	started, syncs := time.Now(), metrics.NewSyncDuration()
	cfg := n.opts.brokerConfig(n.log.Logger)
	cfg.Rules = n.rules
	cfg.DeclaredChannels, cfg.Created, cfg.Deleted = n.announcer.DeclaredChannels, n.announcer.Created, n.announcer.Deleted
	cfg.ObserveSync = func(d time.Duration) { syncs.Observe(d.Seconds()) }
	if n.broker, err = openBroker(cfg); err != nil {
		return err
	}
	n.tcp = tcp.New(n.broker, n.tcpConfig())
	if n.router, err = httpserver.New(n.httpConfig(started, syncs)); err != nil {
		n.broker.Close() // it has accepted nothing
	}
	return cannotStart(err)
}

// wireLimit cuts a size limit to what a frame's 32-bit size can carry.
func wireLimit(size int64) int64 { return min(size, math.MaxInt32-1<<10) }

func (n *Node) tcpConfig() tcp.Config {
	o := &n.opts
	cfg := tcp.Config{
		Log:                    n.log.Logger,
		MaxMsgSize:             wireLimit(o.MaxMsgSize),
		MaxBodySize:            wireLimit(o.MaxBodySize),
		MaxRdyCount:            o.MaxRdyCount,
		MaxOutputBufferSize:    o.MaxOutputBufferSize,
		MaxDeflateLevel:        o.MaxDeflateLevel,
		MsgTimeout:             o.MsgTimeout,
		MaxMsgTimeout:          o.MaxMsgTimeout,
		MaxReqTimeout:          o.MaxReqTimeout,
		MaxDeferTimeout:        o.MaxDeferTimeout,
		MaxHeartbeatInterval:   o.MaxHeartbeatInterval,
		OutputBufferTimeout:    o.OutputBufferTimeout,
		MinOutputBufferTimeout: o.MinOutputBufferTimeout,
		MaxOutputBufferTimeout: o.MaxOutputBufferTimeout,
		Snappy:                 o.Snappy,
		Deflate:                o.Deflate,
		TLSRequired:            o.TLSRequired != TLSOptional,
		Auth:                   n.auth,
		Region:                 o.TopologyRegion,
		Zone:                   o.TopologyZone,
		TopologyAware:          slices.Contains(o.Experiments, topologyExperiment),
	}
	if n.certs != nil {
		cfg.TLS = n.certs.ServerConfig()
	}
	return cfg
}

func (n *Node) httpConfig(started time.Time, syncs prometheus.Collector) httpserver.Config {
	o := &n.opts
	figures := metrics.Node{
		Broker:         n.broker,
		MaxConnections: n.gate.limit,
		Connections:    n.gate.open.Load,
		Refused:        n.gate.refused.Load,
		Lookupds:       n.announcer.Connected,
	}
	if n.certs != nil {
		figures.CertificateExpiry = n.certs.NotAfter
	}
	return httpserver.Config{
		Log:             n.log.Logger,
		Broker:          n.broker,
		TCP:             n.tcp,
		Auth:            n.auth,
		Settings:        settings{n},
		Metrics:         []prometheus.Collector{figures, syncs},
		Started:         started,
		TrustedOrigins:  o.HTTPTrustedOrigins,
		MaxMsgSize:      wireLimit(o.MaxMsgSize),
		MaxBodySize:     wireLimit(o.MaxBodySize),
		MaxMemBytes:     o.MaxMemBytes,
		MaxDeferTimeout: o.MaxDeferTimeout,
		Info: httpserver.Info{
			Version:                version.Number,
			BroadcastAddress:       o.BroadcastAddress,
			Hostname:               daemon.Hostname(),
			HTTPPort:               cmp.Or(daemon.Port(n.HTTPAddr()), -1),
			TCPPort:                cmp.Or(daemon.Port(n.TCPAddr()), -1),
			StartTime:              started.Unix(),
			MaxHeartbeatInterval:   o.MaxHeartbeatInterval,
			MaxOutputBufferSize:    o.MaxOutputBufferSize,
			MaxOutputBufferTimeout: o.MaxOutputBufferTimeout,
			MaxDeflateLevel:        o.MaxDeflateLevel,
			TopologyZone:           o.TopologyZone,
			TopologyRegion:         o.TopologyRegion,
		},
	}
}

// TCPAddr returns where the node listens for TCP clients.
func (n *Node) TCPAddr() net.Addr { return addrOf(n.listeners.tcp) }

// HTTPAddr returns where the node listens for HTTP, or nil if that is off.
func (n *Node) HTTPAddr() net.Addr { return addrOf(n.listeners.http) }

// HTTPSAddr returns where the node listens for HTTPS, or nil if that is off.
func (n *Node) HTTPSAddr() net.Addr { return addrOf(n.listeners.https) }
