package registry

import (
	"encoding/json"
	"net"
	"strconv"
	"sync/atomic"
	"time"
)

// Info describes a producer, as /lookup does.
type Info struct {
	RemoteAddress    string `json:"remote_address,omitempty"`
	Hostname         string `json:"hostname"`
	BroadcastAddress string `json:"broadcast_address"`
	TCPPort          int    `json:"tcp_port"`
	HTTPPort         int    `json:"http_port"`
	Version          string `json:"version"`
	TopologyZone     string `json:"topology_zone"`
	TopologyRegion   string `json:"topology_region"`
}

// A Producer is one connection from an nsqd.
type Producer struct {
	Info Info   // never changes
	JSON []byte // Info, encoded once so that a lookup only copies it

	seen   atomic.Pointer[time.Time] // so that a ping takes no lock
	topics set[*topic]
}

func newProducer(info Info, now time.Time) *Producer {
	p := &Producer{Info: info, topics: make(set[*topic])}
	p.JSON, _ = json.Marshal(info) // strings and integers always encode
	p.Ping(now)
	return p
}

// Ping marks the producer as seen at now.
func (p *Producer) Ping(now time.Time) { p.seen.Store(&now) }

// Seen returns when the producer last pinged or joined.
func (p *Producer) Seen() time.Time { return *p.seen.Load() }

// isNode takes an IPv6 address with or without brackets.
func (p *Producer) isNode(node string) bool {
	host, port := p.Info.BroadcastAddress, strconv.Itoa(p.Info.HTTPPort)
	return node == host+":"+port || node == net.JoinHostPort(host, port)
}
