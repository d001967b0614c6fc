package tcp

import (
	"crypto/tls"
	"maps"
	"slices"
	"strings"

	"nsq/nsqd/internal/broker"
)

// ClientStats is a connection as /stats shows it.
type ClientStats struct {
	ClientID        string     `json:"client_id"`
	Hostname        string     `json:"hostname"`
	Version         string     `json:"version"`
	RemoteAddress   string     `json:"remote_address"`
	State           int        `json:"state"`
	ReadyCount      int64      `json:"ready_count"`
	InFlightCount   int64      `json:"in_flight_count"`
	MessageCount    int64      `json:"message_count"`
	FinishCount     int64      `json:"finish_count"`
	RequeueCount    int64      `json:"requeue_count"`
	ConnectTime     int64      `json:"connect_ts"`
	SampleRate      int        `json:"sample_rate"`
	Deflate         bool       `json:"deflate"`
	Snappy          bool       `json:"snappy"`
	UserAgent       string     `json:"user_agent"`
	Authed          bool       `json:"authed,omitempty"`
	AuthIdentity    string     `json:"auth_identity,omitempty"`
	AuthIdentityURL string     `json:"auth_identity_url,omitempty"`
	TopologyZone    string     `json:"topology_zone"`
	TopologyRegion  string     `json:"topology_region"`
	PubCounts       []PubCount `json:"pub_counts,omitempty"`

	TLS                           bool   `json:"tls"`
	TLSCipherSuite                string `json:"tls_cipher_suite"`
	TLSVersion                    string `json:"tls_version"`
	TLSNegotiatedProtocol         string `json:"tls_negotiated_protocol"`
	TLSNegotiatedProtocolIsMutual bool   `json:"tls_negotiated_protocol_is_mutual"`

	TimeoutCount int64 `json:"timeout_count"`
}

// A PubCount is how many messages a connection has published to a topic.
type PubCount struct {
	Topic string `json:"topic"`
	Count int64  `json:"count"`
}

// Subscriber describes a consumer of this package. A topic narrows PubCounts.
func Subscriber(consumer broker.ConsumerStats, topic string) ClientStats {
	stats, _ := consumer.Sink.(*conn).stats(consumer, topic)
	return stats
}

// Producers describes the connections that have published. A topic narrows
// their PubCounts.
func (s *Server) Producers(topic string) (producers []ClientStats) {
	s.mu.Lock()
	conns := slices.Collect(maps.Keys(s.conns))
	s.mu.Unlock()
	for _, c := range conns {
		c.mu.Lock()
		consumer, candidate := c.consumer, len(c.targets) > 0
		c.mu.Unlock()
		if !candidate {
			continue
		}
		var figures broker.ConsumerStats
		if consumer != nil {
			figures = consumer.Stats()
		}
		if stats, published := c.stats(figures, topic); published {
			producers = append(producers, stats)
		}
	}
	return producers
}

func (c *conn) stats(figures broker.ConsumerStats, topic string) (s ClientStats, published bool) {
	identity, authed := c.session.Identity()
	c.mu.Lock()
	defer c.mu.Unlock()
	set := &c.settings
	s = ClientStats{
		ClientID: set.clientID, Hostname: set.hostname, UserAgent: set.userAgent, Version: "V2",
		RemoteAddress: c.address, State: int(c.phase), ConnectTime: c.connected.Unix(),
		ReadyCount: figures.ReadyCount, InFlightCount: figures.InFlightCount, MessageCount: figures.MessageCount,
		FinishCount: figures.FinishCount, RequeueCount: figures.RequeueCount, TimeoutCount: figures.TimeoutCount,
		SampleRate: set.sampleRate, Deflate: set.deflate, Snappy: set.snappy,
		Authed: authed, AuthIdentity: identity.Name, AuthIdentityURL: identity.URL,
		TopologyZone: set.zone, TopologyRegion: set.region,
	}
	if set.tls != nil {
		s.TLS, s.TLSNegotiatedProtocolIsMutual = true, true
		s.TLSCipherSuite = tls.CipherSuiteName(set.tls.CipherSuite)
		s.TLSVersion = strings.ReplaceAll(tls.VersionName(set.tls.Version), " ", "")
	}
	for name, t := range c.targets {
		n := t.published.Load()
		published = published || n > 0
		if n > 0 && (topic == "" || topic == name) {
			s.PubCounts = append(s.PubCounts, PubCount{name, n})
		}
	}
	slices.SortFunc(s.PubCounts, func(a, b PubCount) int { return strings.Compare(a.Topic, b.Topic) })
	return s, published
}
