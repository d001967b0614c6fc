// Package metrics presents a broker's figures to Prometheus. It keeps no counts
// of its own: every scrape reads what /stats reads.
package metrics

import (
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"nsq/nsqd/internal/broker"
)

// NewSyncDuration returns the histogram to feed from broker.Config.ObserveSync.
func NewSyncDuration() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "nsq_sync_duration_seconds",
		Help:    "Time that a sync to the disk took.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 2, 16),
	})
}

// NewCollector returns the metrics of b, its topics and its channels.
func NewCollector(b *broker.Broker) prometheus.Collector { return collector{b} }

type collector struct{ broker *broker.Broker }

func (collector) Describe(descs chan<- *prometheus.Desc) {
	nodeFigures.describe(descs)
	topicFigures.describe(descs)
	channelFigures.describe(descs)
	descs <- topicLatency
	descs <- channelLatency
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	nodeFigures.collect(metrics, &node{c.broker.NodeStats(), c.broker.Health() == nil, c.broker.Draining()})
	for _, t := range c.broker.Stats(broker.Filter{}) {
		topicFigures.collect(metrics, &t, t.Name)
		collectLatency(metrics, topicLatency, t.Latency, t.Name)
		for _, ch := range t.Channels {
			channelFigures.collect(metrics, &ch, t.Name, ch.Name)
			collectLatency(metrics, channelLatency, ch.Latency, t.Name, ch.Name)
		}
	}
}

// collectLatency reports gauges, because a summary's count and sum must cover
// the life of the process and the broker's cover a window.
func collectLatency(metrics chan<- prometheus.Metric, desc *prometheus.Desc, l broker.Latency, labels ...string) {
	for i, q := range l.Quantiles {
		if slices.ContainsFunc(l.Quantiles[:i], func(earlier broker.Quantile) bool { return earlier.Quantile == q.Quantile }) {
			continue // a repeated series would spoil the scrape
		}
		percentile := strconv.FormatFloat(q.Quantile, 'g', -1, 64)
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, q.Value/float64(time.Second), append(labels, percentile)...)
	}
}
