package stats

import (
	"encoding/json"
	"strconv"

	"nsq/internal/version"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/tcp"
)

// AppendJSON appends the report as JSON. It is written by hand because a node
// with thousands of channels is polled all day; BenchmarkReport times it.
func (r *Report) AppendJSON(dst []byte) []byte {
	e := &encoder{buf: dst, filter: r.Filter}
	e.raw(`{"version":"` + version.Number + `"`)
	e.string(`,"health":`, r.Health)
	e.int(`,"start_time":`, r.Started.Unix())
	array(e, `,"topics":`, r.Topics, r.UnknownTopic, e.topic)
	if r.Memory != nil {
		e.raw(`,"memory":{`)
		for name, value := range r.Memory.Gauges() {
			e.int(`"`+name+`":`, value)
			e.raw(",")
		}
		e.int(`"gc_total_runs":`, r.Memory.GCRuns)
		e.raw("}")
	}
	array(e, `,"producers":`, r.Producers, len(r.Producers) == 0, e.client)
	e.bool(`,"draining":`, r.Draining)
	return append(e.buf, '}')
}

func (e *encoder) topic(t *broker.TopicStats) {
	e.string(`{"topic_name":`, t.Name)
	array(e, `,"channels":`, t.Channels, false, e.channel)
	e.int(`,"depth":`, t.Depth)
	e.int(`,"backend_depth":`, t.BackendDepth)
	e.int(`,"message_count":`, t.MessageCount)
	e.int(`,"message_bytes":`, t.MessageBytes)
	e.bool(`,"paused":`, t.Paused)
	e.latency(t.Latency)
	e.int(`,"disk_bytes":`, t.DiskBytes)
	e.int(`,"dropped_count":`, t.DroppedCount)
	e.int(`,"damaged_bytes":`, t.DamagedBytes)
	e.raw("}")
}

func (e *encoder) channel(c *broker.ChannelStats) {
	e.string(`{"channel_name":`, c.Name)
	e.int(`,"depth":`, c.Depth)
	e.int(`,"backend_depth":`, c.BackendDepth)
	e.int(`,"in_flight_count":`, c.InFlightCount)
	e.int(`,"deferred_count":`, c.DeferredCount)
	e.int(`,"message_count":`, c.MessageCount)
	e.nonZero(`,"zone_local_msg_count":`, c.ZoneLocalCount)
	e.nonZero(`,"region_local_msg_count":`, c.RegionLocalCount)
	e.nonZero(`,"global_msg_count":`, c.GlobalCount)
	e.int(`,"requeue_count":`, c.RequeueCount)
	e.int(`,"timeout_count":`, c.TimeoutCount)
	e.int(`,"client_count":`, int64(c.ConsumerCount))
	array(e, `,"clients":`, c.Consumers, !e.filter.Consumers, e.subscriber)
	e.bool(`,"paused":`, c.Paused)
	e.latency(c.Latency)
	e.int(`,"finish_count":`, c.FinishCount)
	e.int(`,"dead_count":`, c.DeadCount)
	e.int(`,"dropped_count":`, c.DroppedCount)
	e.int(`,"oldest_message_age":`, int64(c.OldestMessageAge))
	e.raw("}")
}

func (e *encoder) latency(l broker.Latency) {
	e.int(`,"e2e_processing_latency":{"count":`, l.Count)
	array(e, `,"percentiles":`, l.Quantiles, l.Quantiles == nil, func(q *broker.Quantile) {
		e.buf = strconv.AppendFloat(append(e.buf, `{"quantile":`...), q.Quantile, 'f', -1, 64)
		e.int(`,"value":`, int64(q.Value))
		e.raw("}")
	})
	e.raw("}")
}

func (e *encoder) subscriber(c *broker.ConsumerStats) {
	client := tcp.Subscriber(*c, e.filter.Topic)
	e.client(&client)
}

func (e *encoder) client(c *tcp.ClientStats) {
	e.string(`{"client_id":`, c.ClientID)
	e.string(`,"hostname":`, c.Hostname)
	e.string(`,"version":`, c.Version)
	e.string(`,"remote_address":`, c.RemoteAddress)
	e.int(`,"state":`, int64(c.State))
	e.int(`,"ready_count":`, c.ReadyCount)
	e.int(`,"in_flight_count":`, c.InFlightCount)
	e.int(`,"message_count":`, c.MessageCount)
	e.int(`,"finish_count":`, c.FinishCount)
	e.int(`,"requeue_count":`, c.RequeueCount)
	e.int(`,"connect_ts":`, c.ConnectTime)
	e.int(`,"sample_rate":`, int64(c.SampleRate))
	e.bool(`,"deflate":`, c.Deflate)
	e.bool(`,"snappy":`, c.Snappy)
	e.string(`,"user_agent":`, c.UserAgent)
	if c.Authed {
		e.raw(`,"authed":true`)
	}
	e.nonEmpty(`,"auth_identity":`, c.AuthIdentity)
	e.nonEmpty(`,"auth_identity_url":`, c.AuthIdentityURL)
	e.string(`,"topology_zone":`, c.TopologyZone)
	e.string(`,"topology_region":`, c.TopologyRegion)
	if len(c.PubCounts) > 0 {
		array(e, `,"pub_counts":`, c.PubCounts, false, func(p *tcp.PubCount) {
			e.string(`{"topic":`, p.Topic)
			e.int(`,"count":`, p.Count)
			e.raw("}")
		})
	}
	e.bool(`,"tls":`, c.TLS)
	e.string(`,"tls_cipher_suite":`, c.TLSCipherSuite)
	e.string(`,"tls_version":`, c.TLSVersion)
	e.string(`,"tls_negotiated_protocol":`, c.TLSNegotiatedProtocol)
	e.bool(`,"tls_negotiated_protocol_is_mutual":`, c.TLSNegotiatedProtocolIsMutual)
	e.int(`,"timeout_count":`, c.TimeoutCount)
	e.raw("}")
}

// An encoder appends JSON. Each lead is the literal text before a value.
type encoder struct {
	buf    []byte
	filter broker.Filter
}

func (e *encoder) raw(text string) { e.buf = append(e.buf, text...) }

func (e *encoder) int(lead string, n int64) { e.buf = strconv.AppendInt(append(e.buf, lead...), n, 10) }

func (e *encoder) nonZero(lead string, n int64) {
	if n != 0 {
		e.int(lead, n)
	}
}

func (e *encoder) bool(lead string, b bool) { e.buf = strconv.AppendBool(append(e.buf, lead...), b) }

func (e *encoder) string(lead, s string) {
	e.raw(lead)
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			quoted, _ := json.Marshal(s) // a string always encodes
			e.buf = append(e.buf, quoted...)
			return
		}
	}
	e.buf = append(append(append(e.buf, '"'), s...), '"')
}

func (e *encoder) nonEmpty(lead, s string) {
	if s != "" {
		e.string(lead, s)
	}
}

func array[T any](e *encoder, lead string, items []T, null bool, encode func(*T)) {
	e.raw(lead)
	if null {
		e.raw("null")
		return
	}
	e.raw("[")
	for i := range items {
		if i > 0 {
			e.raw(",")
		}
		encode(&items[i])
	}
	e.raw("]")
}
