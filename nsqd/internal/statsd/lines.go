package statsd

import (
	"fmt"

	"nsq/internal/protocol"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/memstats"
)

// A lineWriter turns figures into statsd's lines. It remembers each counter
// from one push to the next, since statsd wants the increase.
type lineWriter struct {
	cfg           Config
	lines         []byte
	before, after map[counter]int64
}

// A subject is what a group of lines is about. Its key does not identify it:
// names may hold dots, and may be deleted and created again.
type subject struct {
	id  uint64
	key string
}

type counter struct {
	subject
	name string
}

// next returns the lines of one push, which are valid until the next call.
func (w *lineWriter) next(topics []broker.TopicStats) []byte {
	w.lines = w.lines[:0]
	w.before, w.after = w.after, make(map[counter]int64, len(w.after))
	for i := range topics {
		if !w.excludes(topics[i].Name) {
			w.topic(&topics[i])
		}
	}
	if w.cfg.Memory {
		s, memory := subject{key: "mem."}, memstats.Read()
		for name, value := range memory.Gauges() {
			w.gauge(s, name, value)
		}
		w.count(s, "gc_runs", memory.GCRuns)
	}
	return w.lines
}

func (w *lineWriter) excludes(name string) bool {
	return w.cfg.ExcludeEphemeral && protocol.Ephemeral(name)
}

func (w *lineWriter) topic(t *broker.TopicStats) {
	s := subject{t.ID, "topic." + t.Name + "."}
	w.count(s, "message_count", t.MessageCount)
	w.count(s, "message_bytes", t.MessageBytes)
	w.gauge(s, "depth", t.Depth)
	w.gauge(s, "backend_depth", t.BackendDepth)
	w.latency(s, t.Latency)
	for i := range t.Channels {
		if c := &t.Channels[i]; !w.excludes(c.Name) {
			w.channel(subject{c.ID, s.key + "channel." + c.Name + "."}, c)
		}
	}
}

func (w *lineWriter) channel(s subject, c *broker.ChannelStats) {
	w.count(s, "message_count", c.MessageCount)
	w.gauge(s, "depth", c.Depth)
	w.gauge(s, "backend_depth", c.BackendDepth)
	w.gauge(s, "in_flight_count", c.InFlightCount)
	w.gauge(s, "deferred_count", c.DeferredCount)
	w.count(s, "requeue_count", c.RequeueCount)
	w.count(s, "timeout_count", c.TimeoutCount)
	w.gauge(s, "clients", int64(c.ConsumerCount))
	w.latency(s, c.Latency)
}

func (w *lineWriter) latency(s subject, l broker.Latency) {
	for _, q := range l.Quantiles {
		w.gauge(s, fmt.Sprintf("e2e_processing_latency_%.0f", q.Quantile*100), int64(q.Value))
	}
}

func (w *lineWriter) gauge(s subject, name string, value int64) { w.line(s, name, value, 'g') }

func (w *lineWriter) count(s subject, name string, total int64) {
	w.after[counter{s, name}] = total
	w.line(s, name, total-w.before[counter{s, name}], 'c')
}

func (w *lineWriter) line(s subject, name string, value int64, kind byte) {
	w.lines = fmt.Appendf(w.lines, "%s%s%s:%d|%c\n", w.cfg.Prefix, s.key, name, value, kind)
}
