package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"nsq/nsqd/internal/broker"
)

// Node is the collector of the figures that belong to no topic.
type Node struct {
	Broker               *broker.Broker
	MaxConnections       int64
	Connections, Refused func() int64
	Lookupds             func() map[string]bool // whether each is connected
	CertificateExpiry    func() time.Time       // nil without a certificate
}

type node struct {
	Node
	broker.NodeStats
}

var nodeFigures = []figure[node]{
	{"nsq_healthy", "1 unless writing to the disk fails.", func(n *node) float64 { return oneIf(n.Broker.Health() == nil) }},
	{"nsq_draining", "1 while the node drains.", func(n *node) float64 { return oneIf(n.Broker.Draining()) }},
	{"nsq_disk_bytes", "Stored data, as --max-disk-bytes counts it.", func(n *node) float64 { return float64(n.DiskBytes) }},
	{"nsq_memory_bytes", "Message bytes in memory, as --max-mem-bytes counts them.", func(n *node) float64 { return float64(n.MemBytes) }},
	{"nsq_damaged_bytes_total", "Stored bytes that were found damaged.", func(n *node) float64 { return float64(n.DamagedBytes) }},
	{"nsq_late_syncs_total", "Timed syncs that missed --sync-timeout.", func(n *node) float64 { return float64(n.LateSyncs) }},
	{"nsq_sync_lag_seconds", "How far the timed syncs are behind.", func(n *node) float64 { return n.SyncLag.Seconds() }},
	{"nsq_connections", "Open TCP and HTTP connections.", func(n *node) float64 { return float64(n.Connections()) }},
	{"nsq_connections_max", "Connections that the limit on open files leaves room for.", func(n *node) float64 { return float64(n.MaxConnections) }},
	{"nsq_connections_refused_total", "Connections closed for being over that.", func(n *node) float64 { return float64(n.Refused()) }},
}

var (
	lookupdConnected  = prometheus.NewDesc("nsq_lookupd_connected", "1 while this nsqlookupd is kept told.", []string{"address"}, nil)
	certificateExpiry = prometheus.NewDesc("nsq_certificate_expiry_timestamp_seconds", "Unix time at which the certificate in use expires.", nil, nil)
)

// Describe declares nothing, as which metrics there are changes while the node runs.
func (Node) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (n Node) Collect(metrics chan<- prometheus.Metric) {
	now := &node{n, n.Broker.NodeStats()}
	for _, f := range nodeFigures {
		kind := prometheus.GaugeValue
		if isCounter(f.name) {
			kind = prometheus.CounterValue
		}
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(f.name, f.help, nil, nil), kind, f.value(now))
	}
	for address, connected := range n.Lookupds() {
		// A label must be UTF-8, and an address is whatever was typed.
		if m, err := prometheus.NewConstMetric(lookupdConnected, prometheus.GaugeValue, oneIf(connected), address); err == nil {
			metrics <- m
		}
	}
	if n.CertificateExpiry != nil {
		metrics <- prometheus.MustNewConstMetric(certificateExpiry, prometheus.GaugeValue, float64(n.CertificateExpiry().Unix()))
	}
}
