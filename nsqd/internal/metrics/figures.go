package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"nsq/nsqd/internal/broker"
)

type (
	topic   = broker.TopicStats
	channel = broker.ChannelStats
	node    struct {
		broker.NodeStats
		healthy, draining bool
	}
)

var nodeFigures = newTable(nil, []figure[node]{
	{"nsq_healthy", "1 unless writing to the disk fails.", func(n *node) float64 { return oneIf(n.healthy) }},
	{"nsq_draining", "1 while the node drains.", func(n *node) float64 { return oneIf(n.draining) }},
	{"nsq_disk_bytes", "Stored data, as --max-disk-bytes counts it.", func(n *node) float64 { return float64(n.DiskBytes) }},
	{"nsq_memory_bytes", "Message bytes in memory, as --max-mem-bytes counts them.", func(n *node) float64 { return float64(n.MemBytes) }},
	{"nsq_damaged_bytes_total", "Stored bytes that were found damaged.", func(n *node) float64 { return float64(n.DamagedBytes) }},
	{"nsq_late_syncs_total", "Timed syncs that missed --sync-timeout.", func(n *node) float64 { return float64(n.LateSyncs) }},
	{"nsq_sync_lag_seconds", "How far the timed syncs are behind.", func(n *node) float64 { return n.SyncLag.Seconds() }},
})

var topicFigures = newTable([]string{"topic"}, []figure[topic]{
	{"nsq_topic_depth", "Messages not yet handed to channels.", func(t *topic) float64 { return float64(t.Depth) }},
	{"nsq_topic_backend_depth", "The part of the depth beyond --mem-queue-size.", func(t *topic) float64 { return float64(t.BackendDepth) }},
	{"nsq_topic_paused", "1 while the topic is paused.", func(t *topic) float64 { return oneIf(t.Paused) }},
	{"nsq_topic_disk_bytes", "Size of the topic's files.", func(t *topic) float64 { return float64(t.DiskBytes) }},
	{"nsq_topic_messages_total", "Messages accepted.", func(t *topic) float64 { return float64(t.MessageCount) }},
	{"nsq_topic_message_bytes_total", "Body bytes accepted.", func(t *topic) float64 { return float64(t.MessageBytes) }},
	{"nsq_topic_dropped_total", "Messages dropped by a policy or by an ephemeral topic.", func(t *topic) float64 { return float64(t.DroppedCount) }},
	{"nsq_topic_damaged_bytes_total", "Bytes of the topic's files that were found damaged.", func(t *topic) float64 { return float64(t.DamagedBytes) }},
})

var channelFigures = newTable([]string{"topic", "channel"}, []figure[channel]{
	{"nsq_channel_depth", "Messages waiting; those in flight, deferred or dead are not among them.", func(c *channel) float64 { return float64(c.Depth) }},
	{"nsq_channel_backend_depth", "The part of the depth beyond --mem-queue-size.", func(c *channel) float64 { return float64(c.BackendDepth) }},
	{"nsq_channel_in_flight", "Messages sent and not yet answered.", func(c *channel) float64 { return float64(c.InFlightCount) }},
	{"nsq_channel_deferred", "Messages waiting out a delay.", func(c *channel) float64 { return float64(c.DeferredCount) }},
	{"nsq_channel_dead", "Messages that used up max_attempts.", func(c *channel) float64 { return float64(c.DeadCount) }},
	{"nsq_channel_oldest_message_age_seconds", "Age of the oldest message that is waiting or in flight.", func(c *channel) float64 { return c.OldestMessageAge.Seconds() }},
	{"nsq_channel_clients", "Subscribers.", func(c *channel) float64 { return float64(c.ConsumerCount) }},
	{"nsq_channel_paused", "1 while the channel is paused.", func(c *channel) float64 { return oneIf(c.Paused) }},
	{"nsq_channel_messages_total", "Messages received from the topic.", func(c *channel) float64 { return float64(c.MessageCount) }},
	{"nsq_channel_finished_total", "Successful FINs.", func(c *channel) float64 { return float64(c.FinishCount) }},
	{"nsq_channel_requeued_total", "Successful REQs.", func(c *channel) float64 { return float64(c.RequeueCount) }},
	{"nsq_channel_timeouts_total", "Deliveries that missed their deadline.", func(c *channel) float64 { return float64(c.TimeoutCount) }},
	{"nsq_channel_dropped_total", "Messages dropped by a policy or by an ephemeral channel.", func(c *channel) float64 { return float64(c.DroppedCount) }},
	{"nsq_channel_zone_local_deliveries_total", "Deliveries to consumers in this node's zone.", func(c *channel) float64 { return float64(c.ZoneLocalCount) }},
	{"nsq_channel_region_local_deliveries_total", "Deliveries to other consumers in this node's region.", func(c *channel) float64 { return float64(c.RegionLocalCount) }},
	{"nsq_channel_global_deliveries_total", "All other deliveries.", func(c *channel) float64 { return float64(c.GlobalCount) }},
})

const latencyHelp = "Time from publish to FIN, over --e2e-processing-latency-window-time."

var (
	topicLatency   = prometheus.NewDesc("nsq_topic_e2e_processing_latency_seconds", latencyHelp, []string{"topic", "percentile"}, nil)
	channelLatency = prometheus.NewDesc("nsq_channel_e2e_processing_latency_seconds", latencyHelp, []string{"topic", "channel", "percentile"}, nil)
)

// A figure is one metric of a T: a counter if its name ends in _total, and
// otherwise a gauge.
type figure[T any] struct {
	name, help string
	value      func(*T) float64
}

// A table is the figures that share a set of labels.
type table[T any] struct {
	figures []figure[T]
	descs   []*prometheus.Desc
}

func newTable[T any](labels []string, figures []figure[T]) table[T] {
	t := table[T]{figures: figures}
	for _, f := range figures {
		t.descs = append(t.descs, prometheus.NewDesc(f.name, f.help, labels, nil))
	}
	return t
}

func (t table[T]) describe(descs chan<- *prometheus.Desc) {
	for _, desc := range t.descs {
		descs <- desc
	}
}

func (t table[T]) collect(metrics chan<- prometheus.Metric, of *T, labels ...string) {
	for i, f := range t.figures {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(f.name, "_total") {
			kind = prometheus.CounterValue
		}
		metrics <- prometheus.MustNewConstMetric(t.descs[i], kind, f.value(of), labels...)
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
