package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Process collects the figures of a node that are not its broker's.
type Process struct {
	MaxConnections       int64
	Connections, Refused func() int64
	Lookupds             func() map[string]bool // whether each is connected
	CertificateExpiry    func() time.Time       // nil without a certificate
}

var connectionFigures = newTable(nil, []figure[Process]{
	{"nsq_connections", "Open TCP and HTTP connections.", func(p *Process) float64 { return float64(p.Connections()) }},
	{"nsq_connections_max", "Connections that the limit on open files leaves room for.", func(p *Process) float64 { return float64(p.MaxConnections) }},
	{"nsq_connections_refused_total", "Connections closed for being over that.", func(p *Process) float64 { return float64(p.Refused()) }},
})

var (
	lookupdConnected  = prometheus.NewDesc("nsq_lookupd_connected", "1 while this nsqlookupd is kept told.", []string{"address"}, nil)
	certificateExpiry = prometheus.NewDesc("nsq_certificate_expiry_timestamp_seconds", "Unix time at which the certificate in use expires.", nil, nil)
)

// Describe implements prometheus.Collector.
func (Process) Describe(descs chan<- *prometheus.Desc) {
	connectionFigures.describe(descs)
	descs <- lookupdConnected
	descs <- certificateExpiry
}

// Collect implements prometheus.Collector.
func (p Process) Collect(metrics chan<- prometheus.Metric) {
	connectionFigures.collect(metrics, &p)
	for address, connected := range p.Lookupds() {
		// A label must be UTF-8, and an address is whatever was typed.
		if m, err := prometheus.NewConstMetric(lookupdConnected, prometheus.GaugeValue, oneIf(connected), address); err == nil {
			metrics <- m
		}
	}
	if p.CertificateExpiry != nil {
		metrics <- prometheus.MustNewConstMetric(certificateExpiry, prometheus.GaugeValue, float64(p.CertificateExpiry().Unix()))
	}
}
