package cluster

import "time"

// The types in this file are read from nsqd's /stats by decodeStats, completed
// by annotate, and encoded as nsqadmin's API. Field order is wire order.

// A Topic holds a topic's figures on one node, or merged over Nodes.
type Topic struct {
	Node          string `json:"node"`
	Hostname      string `json:"hostname"`
	Name          string `json:"topic_name"`
	Depth         int64  `json:"depth"`
	MemoryDepth   int64  `json:"memory_depth"`
	BackendDepth  int64  `json:"backend_depth"`
	MessageCount  int64  `json:"message_count"`
	DeliveryCount int64  `json:"delivery_msg_count"`
	Locality
	Nodes    []*Topic   `json:"nodes"`
	Channels []*Channel `json:"channels"`
	Paused   bool       `json:"paused"`
	Latency  Latency    `json:"e2e_processing_latency"`
	*TopicExtras
}

// TopicExtras are the figures of a topic that NSQ 1.3 does not report.
type TopicExtras struct {
	DiskBytes    int64 `json:"disk_bytes"`
	DroppedCount int64 `json:"dropped_count"`
	DamagedBytes int64 `json:"damaged_bytes"`
}

// A Channel holds a channel's figures on one node, or merged over Nodes.
type Channel struct {
	Node          string `json:"node"`
	Hostname      string `json:"hostname"`
	TopicName     string `json:"topic_name"`
	Name          string `json:"channel_name"`
	Depth         int64  `json:"depth"`
	MemoryDepth   int64  `json:"memory_depth"`
	BackendDepth  int64  `json:"backend_depth"`
	InFlightCount int64  `json:"in_flight_count"`
	DeferredCount int64  `json:"deferred_count"`
	RequeueCount  int64  `json:"requeue_count"`
	TimeoutCount  int64  `json:"timeout_count"`
	MessageCount  int64  `json:"message_count"`
	DeliveryCount int64  `json:"delivery_msg_count,omitempty"`
	Locality
	ClientCount int64      `json:"client_count"`
	Nodes       []*Channel `json:"nodes"`
	Clients     []Consumer `json:"clients"`
	Paused      bool       `json:"paused"`
	Latency     Latency    `json:"e2e_processing_latency"`
	*ChannelExtras
}

// ChannelExtras are the figures of a channel that NSQ 1.3 does not report.
type ChannelExtras struct {
	FinishCount      int64         `json:"finish_count"`
	DeadCount        int64         `json:"dead_count"`
	DroppedCount     int64         `json:"dropped_count"`
	OldestMessageAge time.Duration `json:"oldest_message_age"`
}

// Finished returns a figure that rises by one for each finished message; only
// its changes have a meaning. NSQ 1.3 does not count them, so there it is what
// came in less what is still held.
func (c *Channel) Finished() int64 {
	if len(c.Nodes) > 0 {
		var sum int64
		for _, part := range c.Nodes {
			sum += part.Finished()
		}
		return sum
	}
	if c.ChannelExtras != nil {
		return c.FinishCount
	}
	return c.MessageCount - c.Depth - c.InFlightCount - c.DeferredCount
}

// Locality counts deliveries by how close the consumer was to the node.
type Locality struct {
	ZoneLocal   int64 `json:"zone_local_msg_count,omitempty"`
	RegionLocal int64 `json:"region_local_msg_count,omitempty"`
	Global      int64 `json:"global_msg_count,omitempty"`
}

func (l Locality) total() int64 { return l.ZoneLocal + l.RegionLocal + l.Global }

func (l *Locality) add(m Locality) {
	l.ZoneLocal += m.ZoneLocal
	l.RegionLocal += m.RegionLocal
	l.Global += m.Global
}

// A Consumer is a connection subscribed to a channel.
type Consumer struct {
	Node               string        `json:"node"`
	RemoteAddress      string        `json:"remote_address"`
	Version            string        `json:"version"`
	ClientID           string        `json:"client_id"`
	Hostname           string        `json:"hostname"`
	UserAgent          string        `json:"user_agent"`
	ConnectTS          int64         `json:"connect_ts"`
	Connected          time.Duration `json:"connected"`
	InFlightCount      int64         `json:"in_flight_count"`
	ReadyCount         int64         `json:"ready_count"`
	FinishCount        int64         `json:"finish_count"`
	RequeueCount       int64         `json:"requeue_count"`
	MessageCount       int64         `json:"message_count"`
	SampleRate         int           `json:"sample_rate"`
	Deflate            bool          `json:"deflate"`
	Snappy             bool          `json:"snappy"`
	Authed             bool          `json:"authed"`
	AuthIdentity       string        `json:"auth_identity"`
	AuthIdentityURL    string        `json:"auth_identity_url"`
	NodeTopologyRegion string        `json:"node_topology_region,omitempty"`
	NodeTopologyZone   string        `json:"node_topology_zone,omitempty"`
	TopologyRegion     string        `json:"topology_region,omitempty"`
	TopologyZone       string        `json:"topology_zone,omitempty"`
	TLS                bool          `json:"tls"`
	TLSCipherSuite     string        `json:"tls_cipher_suite"`
	TLSVersion         string        `json:"tls_version"`
	TLSProtocol        string        `json:"tls_negotiated_protocol"`
	TLSProtocolMutual  bool          `json:"tls_negotiated_protocol_is_mutual"`
	TimeoutCount       *int64        `json:"timeout_count,omitempty"` // nil on NSQ 1.3
}

// distance is 0 for a consumer in its node's zone, 1 in its region, else 2.
func (c *Consumer) distance() int {
	switch {
	case c.TopologyRegion != c.NodeTopologyRegion:
		return 2
	case c.TopologyZone != c.NodeTopologyZone:
		return 1
	}
	return 0
}

// Latency is the time from publish to finish.
type Latency struct {
	Count       int64        `json:"count"`
	Percentiles []Percentile `json:"percentiles"`
	Topic       string       `json:"topic"`
	Channel     string       `json:"channel"`
	Host        string       `json:"host"`
}

// A Percentile is one quantile of a Latency, in nanoseconds.
type Percentile struct {
	Average  float64  `json:"average"`
	Count    int64    `json:"count"`
	Max      float64  `json:"max"`
	Min      float64  `json:"min"`
	Quantile float64  `json:"quantile"`
	Value    *float64 `json:"value,omitempty"` // nil when merged
}

// annotate adds to a topic decoded from node what nsqd leaves unsaid.
func (t *Topic) annotate(node Node, now time.Time) {
	t.Node, t.Hostname = node.Name(), node.Hostname
	t.MemoryDepth = t.Depth - t.BackendDepth
	t.Latency.annotate()
	for _, c := range t.Channels {
		c.Node, c.Hostname, c.TopicName = t.Node, t.Hostname, t.Name
		c.MemoryDepth = c.Depth - c.BackendDepth
		c.DeliveryCount = c.Locality.total()
		c.Latency.annotate()
		t.Locality.add(c.Locality)
		for i := range c.Clients {
			client := &c.Clients[i]
			client.Node = t.Node
			client.NodeTopologyRegion, client.NodeTopologyZone = node.TopologyRegion, node.TopologyZone
			client.Connected = time.Duration(max(0, now.Unix()-client.ConnectTS)) * time.Second
		}
	}
	t.DeliveryCount = t.Locality.total()
}

func (l *Latency) annotate() {
	for i := range l.Percentiles {
		p := &l.Percentiles[i]
		p.Count = l.Count
		if p.Value != nil {
			p.Average, p.Min, p.Max = *p.Value, *p.Value, *p.Value
		}
	}
}
