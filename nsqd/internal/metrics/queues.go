package metrics

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"nsq/nsqd/internal/broker"
)

type (
	topic   = broker.TopicStats
	channel = broker.ChannelStats
)

var topicFigures = []figure[topic]{
	{"nsq_topic_depth", "Messages not yet handed to channels.", func(t *topic) float64 { return float64(t.Depth) }},
	{"nsq_topic_backend_depth", "The part of the depth beyond --mem-queue-size.", func(t *topic) float64 { return float64(t.BackendDepth) }},
	{"nsq_topic_paused", "1 while the topic is paused.", func(t *topic) float64 { return oneIf(t.Paused) }},
	{"nsq_topic_disk_bytes", "Size of the topic's files.", func(t *topic) float64 { return float64(t.DiskBytes) }},
	{"nsq_topic_messages_total", "Messages accepted.", func(t *topic) float64 { return float64(t.MessageCount) }},
	{"nsq_topic_message_bytes_total", "Body bytes accepted.", func(t *topic) float64 { return float64(t.MessageBytes) }},
	{"nsq_topic_dropped_total", "Messages dropped by a policy or by an ephemeral topic.", func(t *topic) float64 { return float64(t.DroppedCount) }},
	{"nsq_topic_damaged_bytes_total", "Bytes of the topic's files that were found damaged.", func(t *topic) float64 { return float64(t.DamagedBytes) }},
}

var channelFigures = []figure[channel]{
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
}

// A queue is a topic or a channel, with its labels as they are written.
type queue[T any] struct {
	labels  string
	stats   *T
	latency []broker.Quantile
}

// WriteQueues writes the metrics of topics and their channels in Prometheus's
// text format.
func WriteQueues(w io.Writer, stats []broker.TopicStats) error {
	var (
		topics   []queue[topic]
		channels []queue[channel]
	)
	for i := range stats {
		t := &stats[i]
		label := `topic="` + t.Name + `"` // a valid name has nothing to escape
		topics = append(topics, queue[topic]{label, t, t.Latency.Quantiles})
		for j := range t.Channels {
			c := &t.Channels[j]
			channels = append(channels, queue[channel]{label + `,channel="` + c.Name + `"`, c, c.Latency.Quantiles})
		}
	}
	out := bufio.NewWriterSize(w, 128<<10)
	writeFigures(out, topicFigures, topics)
	writeLatency(out, "nsq_topic_e2e_processing_latency_seconds", topics)
	writeFigures(out, channelFigures, channels)
	writeLatency(out, "nsq_channel_e2e_processing_latency_seconds", channels)
	return out.Flush()
}

func writeFigures[T any](out *bufio.Writer, figures []figure[T], queues []queue[T]) {
	for _, f := range figures {
		writeHeader(out, f.name, f.help)
		for _, q := range queues {
			writeSample(out, f.name, q.labels, f.value(q.stats))
		}
	}
}

// writeLatency writes gauges, because a summary's count and sum must cover the
// life of the process and the broker's cover a window.
func writeLatency[T any](out *bufio.Writer, name string, queues []queue[T]) {
	writeHeader(out, name, "Time from publish to FIN, over --e2e-processing-latency-window-time.")
	for _, q := range queues {
		for i, l := range q.latency {
			if !slices.Contains(q.latency[:i], l) { // a repeated series would spoil the scrape
				percentile := strconv.FormatFloat(l.Quantile, 'g', -1, 64)
				writeSample(out, name, q.labels+`,percentile="`+percentile+`"`, l.Value/float64(time.Second))
			}
		}
	}
}

func writeHeader(out *bufio.Writer, name, help string) {
	kind := "gauge"
	if isCounter(name) {
		kind = "counter"
	}
	fmt.Fprintf(out, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

func writeSample(out *bufio.Writer, name, labels string, value float64) {
	line := append(append(out.AvailableBuffer(), name...), '{')
	line = append(append(line, labels...), "} "...)
	if whole := int64(value); float64(whole) == value {
		line = strconv.AppendInt(line, whole, 10)
	} else {
		line = strconv.AppendFloat(line, value, 'g', -1, 64)
	}
	out.Write(append(line, '\n'))
}
