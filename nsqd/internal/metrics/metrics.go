// Package metrics presents a node's figures to Prometheus. It keeps no counts of
// its own: every scrape reads what /stats reads.
//
// The node's own metrics go through client_golang. Those of topics and channels
// are appended as text, because a registry allocates, checks and sorts every
// series, and 5,000 channels have 80,000 of them.
package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// NewSyncDuration returns the histogram to feed from broker.Config.ObserveSync.
func NewSyncDuration() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "nsq_sync_duration_seconds",
		Help:    "Time that a sync to the disk took.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 2, 16),
	})
}

// A figure is one metric of a T.
type figure[T any] struct {
	name, help string
	value      func(*T) float64
}

func isCounter(name string) bool { return strings.HasSuffix(name, "_total") }

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
