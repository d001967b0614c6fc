package nsqd

import (
	"crypto/md5"
	"crypto/tls"
	"hash/crc32"
	"time"

	"nsq/internal/daemon"
	"nsq/nsqd/internal/policy"
)

// Options are a node's settings. Start from [NewOptions]; each field's tags give
// its flag and its meaning.
type Options struct {
	daemon.Common
	WorkerID bool `flag:"worker-id" option:"deprecated"`

	NodeID            int      `flag:"node-id" cfg:"id" help:"this node's part of every message ID, 0 to 1023"`
	TCPAddress        string   `flag:"tcp-address" help:"host:port or unix socket for TCP clients"`
	HTTPAddress       string   `flag:"http-address" help:"host:port or unix socket for HTTP; empty turns it off"`
	HTTPSAddress      string   `flag:"https-address" help:"host:port for HTTPS, opened if there is a certificate; empty turns it off"`
	BroadcastAddress  string   `flag:"broadcast-address" help:"host that nsqlookupd gives to consumers"`
	BroadcastTCPPort  int      `flag:"broadcast-tcp-port" help:"TCP port that nsqlookupd gives out, if not the listening one"`
	BroadcastHTTPPort int      `flag:"broadcast-http-port" help:"HTTP port that nsqlookupd gives out, if not the listening one"`
	LookupdAddresses  []string `flag:"lookupd-tcp-address" cfg:"nsqlookupd_tcp_addresses" help:"host:port or dns+host:port of an nsqlookupd to announce to"`
	TopologyRegion    string   `flag:"topology-region" help:"region that this node is in"`
	TopologyZone      string   `flag:"topology-zone" help:"zone that this node is in"`
	Experiments       []string `flag:"enable-experiment" help:"experiment to turn on; topology-aware-consumption is the only one"`

	AuthFile                 string        `flag:"auth-file" help:"TOML file of identities and their grants; turns auth on"`
	AuthHTTPAddresses        []string      `flag:"auth-http-address" cfg:"auth_http_addresses" help:"host:port or URL of an auth server; turns auth on"`
	AuthHTTPRequestMethod    string        `flag:"auth-http-request-method" help:"how to ask auth servers: get or post"`
	AuthHTTPTrustedCIDRs     []string      `flag:"auth-http-trusted-cidr" help:"network whose HTTP requests need no secret"`
	HTTPClientConnectTimeout time.Duration `flag:"http-client-connect-timeout" help:"time to connect to an auth server or nsqlookupd's HTTP port"`
	HTTPClientRequestTimeout time.Duration `flag:"http-client-request-timeout" help:"time for a whole request to one of those"`

	DataPath                string        `flag:"data-path" help:"existing directory for stored data, if not the working directory"`
	MemQueueSize            int           `flag:"mem-queue-size" help:"messages of a topic that may stay unsynced, and that an ephemeral queue holds"`
	SyncEvery               int           `flag:"sync-every" help:"further messages of a topic that may stay unsynced"`
	SyncTimeout             time.Duration `flag:"sync-timeout" help:"time within which an unfinished message is synced"`
	MaxBytesPerFile         int64         `flag:"max-bytes-per-file" help:"size at which a data file is closed"`
	MaxDiskBytes            int64         `flag:"max-disk-bytes" help:"stored bytes above which publishes are refused; 0 is no limit"`
	MaxMemBytes             int64         `flag:"max-mem-bytes" help:"message bytes that the whole node holds in memory"`
	QueueScanSelectionCount int           `flag:"queue-scan-selection-count" help:"channels in one round of the scan for time-outs and delays"`
	QueueScanWorkerPoolMax  int           `flag:"queue-scan-worker-pool-max" help:"most workers that the scan uses"`

	MsgTimeout          time.Duration `flag:"msg-timeout" help:"time that a consumer has to answer a message"`
	MaxMsgTimeout       time.Duration `flag:"max-msg-timeout" help:"most time that a consumer can get by IDENTIFY or TOUCH"`
	MaxMsgSize          int64         `flag:"max-msg-size" help:"largest message, in bytes"`
	MaxBodySize         int64         `flag:"max-body-size" help:"largest MPUB, /mpub, IDENTIFY or AUTH body, in bytes"`
	MaxReqTimeout       time.Duration `flag:"max-req-timeout" help:"longest delay of a REQ"`
	MaxDeferTimeout     time.Duration `flag:"max-defer-timeout" help:"longest delay of a publish; follows --max-req-timeout unless set"`
	RequeueOnDisconnect bool          `flag:"requeue-on-disconnect" help:"requeue a closed connection's messages at once, not at their deadlines"`
	Policies            []Policy      `cfg:"policy"`

	MaxHeartbeatInterval   time.Duration `flag:"max-heartbeat-interval" help:"longest heartbeat interval that a client may ask for"`
	MaxRdyCount            int           `flag:"max-rdy-count" help:"highest RDY that a consumer may send"`
	MaxOutputBufferSize    int           `flag:"max-output-buffer-size" help:"largest output buffer that a client may ask for, in bytes"`
	MinOutputBufferTimeout time.Duration `flag:"min-output-buffer-timeout" help:"shortest output buffer time-out that a client may ask for"`
	MaxOutputBufferTimeout time.Duration `flag:"max-output-buffer-timeout" help:"longest output buffer time-out that a client may ask for"`
	OutputBufferTimeout    time.Duration `flag:"output-buffer-timeout" help:"output buffer time-out of a client that asks for none"`
	MaxChannelConsumers    int           `flag:"max-channel-consumers" help:"most subscribers of one channel; 0 is no limit"`
	Snappy                 bool          `flag:"snappy" help:"grant snappy to clients that ask for it"`
	Deflate                bool          `flag:"deflate" help:"grant deflate to clients that ask for it"`
	MaxDeflateLevel        int           `flag:"max-deflate-level" help:"highest deflate level to grant, 1 to 9"`

	TLSCert             string         `flag:"tls-cert" help:"PEM file of the certificate for TCP and HTTPS"`
	TLSKey              string         `flag:"tls-key" help:"PEM file of its key"`
	TLSClientAuthPolicy string         `flag:"tls-client-auth-policy" help:"what to demand of clients' certificates: require or require-verify"`
	TLSRootCAFile       string         `flag:"tls-root-ca-file" help:"PEM file of the roots that verify clients and auth servers, if not the system's"`
	TLSRequired         TLSRequirement `flag:"tls-required" help:"where to refuse plain text: false, true (everywhere) or tcp-https (plain HTTP stays)"`
	TLSMinVersion       TLSVersion     `flag:"tls-min-version" help:"oldest TLS to accept, tls1.0 to tls1.3"`

	StatsdAddress          string        `flag:"statsd-address" help:"UDP host:port of a statsd server to push figures to"`
	StatsdInterval         time.Duration `flag:"statsd-interval" help:"time between pushes"`
	StatsdPrefix           string        `flag:"statsd-prefix" help:"start of every statsd key; %s stands for this node"`
	StatsdMemStats         bool          `flag:"statsd-mem-stats" help:"push the Go runtime's memory figures too"`
	StatsdUDPPacketSize    int           `flag:"statsd-udp-packet-size" help:"largest statsd datagram, in bytes"`
	StatsdExcludeEphemeral bool          `flag:"statsd-exclude-ephemeral" help:"push nothing about ephemeral topics and channels"`

	LatencyPercentiles []float64     `flag:"e2e-processing-latency-percentile" cfg:"e2e_processing_latency_percentiles" help:"quantile in (0,1] of the time from publish to FIN to report"`
	LatencyWindow      time.Duration `flag:"e2e-processing-latency-window-time" help:"time that those quantiles look back"`

	Sigterm      SigtermAction `flag:"sigterm" help:"what SIGTERM does: stop or drain"`
	DrainTimeout time.Duration `flag:"drain-timeout" help:"time after which a draining node stops with what remains; 0 is never"`
	Export       bool          `flag:"export" cfg:"-" help:"rewrite a stopped node's data in NSQ 1.3's format and exit"`
}

// A Policy is one [[policy]] table: limits for the topics that its Topic matches
// or, if it has a Channel, for the channels that both match.
type Policy = policy.Table

// NewOptions returns the defaults.
func NewOptions() *Options {
	host := daemon.Hostname()
	digest := md5.Sum([]byte(host))
	return &Options{
		Common:           daemon.NewCommon("nsqd"),
		NodeID:           int(crc32.ChecksumIEEE(digest[:]) % nodeIDs),
		TCPAddress:       "0.0.0.0:4150",
		HTTPAddress:      "0.0.0.0:4151",
		HTTPSAddress:     "0.0.0.0:4152",
		BroadcastAddress: host,

		AuthHTTPRequestMethod:    "get",
		HTTPClientConnectTimeout: 2 * time.Second,
		HTTPClientRequestTimeout: 5 * time.Second,

		MemQueueSize:            10000,
		SyncEvery:               2500,
		SyncTimeout:             2 * time.Second,
		MaxBytesPerFile:         100 << 20,
		MaxMemBytes:             256 << 20,
		QueueScanSelectionCount: 20,
		QueueScanWorkerPoolMax:  4,

		MsgTimeout:      time.Minute,
		MaxMsgTimeout:   15 * time.Minute,
		MaxMsgSize:      1 << 20,
		MaxBodySize:     5 << 20,
		MaxReqTimeout:   time.Hour,
		MaxDeferTimeout: time.Hour,

		MaxHeartbeatInterval:   time.Minute,
		MaxRdyCount:            2500,
		MaxOutputBufferSize:    64 << 10,
		MinOutputBufferTimeout: 25 * time.Millisecond,
		MaxOutputBufferTimeout: 30 * time.Second,
		OutputBufferTimeout:    250 * time.Millisecond,
		Snappy:                 true,
		Deflate:                true,
		MaxDeflateLevel:        6,

		TLSMinVersion: tls.VersionTLS12,

		StatsdInterval:      time.Minute,
		StatsdPrefix:        "nsq.%s",
		StatsdMemStats:      true,
		StatsdUDPPacketSize: 508,
		LatencyWindow:       10 * time.Minute,

		Sigterm: SigtermStop,
	}
}
