package nsqd

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"time"

	"nsq/internal/daemon"
	"nsq/internal/httpapi"
	"nsq/nsqd/internal/announce"
	"nsq/nsqd/internal/auth"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/certs"
	"nsq/nsqd/internal/policy"
)

const (
	nodeIDs            = 1024
	topologyExperiment = "topology-aware-consumption"
)

// Check returns the error that [New] would for these options and the files that
// they name, without locking, listening or changing a file. It logs the same
// warnings, and turns TLSRequired on if client certificates are demanded.
func (o *Options) Check() error {
	if err := checkDirectory(o.dataPath()); err != nil {
		return cannotStart(err)
	}
	_, err := o.load(o.NewLogger().Logger)
	return cannotStart(err)
}

func cannotStart(err error) error { return because("failed to instantiate nsqd", err) }

// because puts what failed before a reason, unless that is nil.
func because(failure string, reason error) error {
	if reason == nil {
		return nil
	}
	return fmt.Errorf("%s - %w", failure, reason)
}

// loaded is what is built from the options before the node has any data.
type loaded struct {
	certs  *certs.Store // nil without TLS
	client *httpapi.Client
	auth   *auth.Authority
	rules  []broker.Rule
}

// load checks the options and reads the files that they name.
func (o *Options) load(log *slog.Logger) (l loaded, err error) {
	if err := cmp.Or(o.checkNumbers(), o.checkAddresses()); err != nil {
		return l, err
	}
	for _, name := range o.Experiments {
		if name != topologyExperiment {
			log.Warn("NSQ: ignoring an unknown experiment", "name", name)
		}
	}

	if o.TLSClientAuthPolicy != "" && o.TLSRequired == TLSOptional {
		o.TLSRequired = TLSRequired
	}
	files := certs.Config{
		CertFile:         o.TLSCert,
		KeyFile:          o.TLSKey,
		ClientAuthPolicy: o.TLSClientAuthPolicy,
		RootCAFile:       o.TLSRootCAFile,
		MinVersion:       uint16(o.TLSMinVersion),
	}
	if l.certs, err = certs.Load(files, log); err != nil {
		return l, because("failed to build TLS config", err)
	}
	if l.certs == nil && o.TLSRequired != TLSOptional {
		return l, errors.New("cannot require TLS client connections without TLS key and cert")
	}
	clientTLS, err := certs.ClientConfig(files)
	if err != nil {
		return l, because("failed to build client TLS config", err)
	}
	l.client = httpapi.NewClient(httpapi.ClientConfig{
		ConnectTimeout: o.HTTPClientConnectTimeout,
		RequestTimeout: o.HTTPClientRequestTimeout,
		MaxReplyBytes:  16 << 20,
		TLS:            clientTLS,
	})

	access := auth.Config{File: o.AuthFile, Servers: o.AuthHTTPAddresses, Method: o.AuthHTTPRequestMethod, Client: l.client}
	for _, cidr := range o.AuthHTTPTrustedCIDRs {
		network, err := netip.ParsePrefix(cidr)
		if err != nil {
			return l, fmt.Errorf("--auth-http-trusted-cidr %q is not a network such as 10.0.0.0/8 or 127.0.0.1/32", cidr)
		}
		access.Trusted = append(access.Trusted, network)
	}
	if l.auth, err = auth.New(access, log); err != nil {
		return l, err
	}
	l.rules, err = policy.Compile(o.Policies)
	return l, err
}

func (o *Options) checkNumbers() error {
	if o.MaxDeflateLevel < 1 || o.MaxDeflateLevel > 9 {
		return errors.New("--max-deflate-level must be [1,9]")
	}
	if o.NodeID < 0 || o.NodeID >= nodeIDs {
		return fmt.Errorf("--node-id must be [0,%d)", nodeIDs)
	}
	for _, q := range o.LatencyPercentiles {
		if !(0 < q && q <= 1) {
			return fmt.Errorf("invalid E2E processing latency percentile: %v", q)
		}
	}
	return cmp.Or(
		port("broadcast-tcp-port", o.BroadcastTCPPort),
		port("broadcast-http-port", o.BroadcastHTTPPort),
		notNegative("http-client-connect-timeout", o.HTTPClientConnectTimeout),
		notNegative("http-client-request-timeout", o.HTTPClientRequestTimeout),
		notNegative("mem-queue-size", o.MemQueueSize),
		notNegative("sync-every", o.SyncEvery),
		positive("sync-timeout", o.SyncTimeout),
		positive("max-bytes-per-file", o.MaxBytesPerFile),
		notNegative("max-disk-bytes", o.MaxDiskBytes),
		positive("max-mem-bytes", o.MaxMemBytes),
		positive("queue-scan-selection-count", o.QueueScanSelectionCount),
		positive("queue-scan-worker-pool-max", o.QueueScanWorkerPoolMax),
		positive("msg-timeout", o.MsgTimeout),
		positive("max-msg-timeout", o.MaxMsgTimeout),
		positive("max-msg-size", o.MaxMsgSize),
		positive("max-body-size", o.MaxBodySize),
		notNegative("max-req-timeout", o.MaxReqTimeout),
		notNegative("max-defer-timeout", o.MaxDeferTimeout),
		notNegative("max-heartbeat-interval", o.MaxHeartbeatInterval),
		positive("max-rdy-count", o.MaxRdyCount),
		notNegative("max-output-buffer-size", o.MaxOutputBufferSize),
		notNegative("min-output-buffer-timeout", o.MinOutputBufferTimeout),
		notNegative("max-output-buffer-timeout", o.MaxOutputBufferTimeout),
		notNegative("output-buffer-timeout", o.OutputBufferTimeout),
		notNegative("max-channel-consumers", o.MaxChannelConsumers),
		positive("statsd-interval", o.StatsdInterval),
		positive("statsd-udp-packet-size", o.StatsdUDPPacketSize),
		positive("e2e-processing-latency-window-time", o.LatencyWindow),
		notNegative("drain-timeout", o.DrainTimeout),
	)
}

type number interface{ int | int64 | time.Duration }

func positive[T number](flag string, value T) error {
	if value <= 0 {
		return fmt.Errorf("--%s must be above 0, not %v", flag, value)
	}
	return nil
}

func notNegative[T number](flag string, value T) error {
	if value < 0 {
		return fmt.Errorf("--%s must be 0 or more, not %v", flag, value)
	}
	return nil
}

func port(flag string, value int) error {
	if value < 0 || value > math.MaxUint16 {
		return fmt.Errorf("--%s must be [0,%d], not %d", flag, math.MaxUint16, value)
	}
	return nil
}

func (o *Options) checkAddresses() error {
	if o.TCPAddress == "" {
		return errors.New("--tcp-address must not be empty")
	}
	if err := cmp.Or(daemon.CheckAddress(o.TCPAddress), daemon.CheckAddress(o.HTTPAddress)); err != nil {
		return err
	}
	if o.HTTPSAddress != "" && o.TLSCert != "" {
		if err := daemon.CheckTCPAddress(o.HTTPSAddress); err != nil {
			return err
		}
	}
	if _, _, err := net.SplitHostPort(o.StatsdAddress); err != nil && o.StatsdAddress != "" {
		return fmt.Errorf("--statsd-address %q is not host:port", o.StatsdAddress)
	}
	if err := announce.CheckAddresses(o.LookupdAddresses); err != nil {
		return fmt.Errorf("--lookupd-tcp-address: %w", err)
	}
	return httpapi.CheckOrigins(o.HTTPTrustedOrigins)
}
