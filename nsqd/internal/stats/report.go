// Package stats owns the two forms of /stats, JSON and text.
package stats

import (
	"time"

	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/memstats"
	"nsq/nsqd/internal/tcp"
)

// A Report is the state of a node at one moment.
type Report struct {
	Started  time.Time
	Health   string
	Draining bool
	Memory   *memstats.Memory // nil leaves it out

	Filter       broker.Filter // that Topics were read with
	UnknownTopic bool          // the filter names a topic that does not exist
	Topics       []broker.TopicStats
	Producers    []tcp.ClientStats
}

// SizeHint returns a size that either form seldom exceeds.
func (r *Report) SizeHint() int {
	const entrySize = 640
	entries := 2 + len(r.Topics) + len(r.Producers)
	for i := range r.Topics {
		channels := r.Topics[i].Channels
		for j := range channels {
			entries += 1 + len(channels[j].Consumers)
		}
	}
	return entries * entrySize
}
