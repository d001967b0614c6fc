package cluster

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"
)

// A Node is one nsqd, as its lookupds or the node itself describe it.
type Node struct {
	RemoteAddresses  []string    `json:"remote_addresses"` // one "<lookupd>/<peer>" per listing
	RemoteAddress    string      `json:"remote_address"`
	Hostname         string      `json:"hostname"`
	BroadcastAddress string      `json:"broadcast_address"`
	TCPPort          int         `json:"tcp_port"`
	HTTPPort         int         `json:"http_port"`
	Version          string      `json:"version"`
	TopologyZone     string      `json:"topology_zone,omitempty"`
	TopologyRegion   string      `json:"topology_region,omitempty"`
	Topics           []NodeTopic `json:"topics"`
	OutOfDate        bool        `json:"out_of_date"`

	configured string // the address it was named by, if it did not come from a lookupd
}

// A NodeTopic is a topic that a node holds.
type NodeTopic struct {
	Topic      string `json:"topic"`
	Tombstoned bool   `json:"tombstoned"`
}

// Name returns "broadcast_address:http_port", or the configured address of a
// node that has not said who it is.
func (n Node) Name() string {
	if n.BroadcastAddress == "" || n.HTTPPort <= 0 {
		return n.configured
	}
	return joinHostPort(n.BroadcastAddress, n.HTTPPort)
}

// Named reports whether name is the node's name or its configured address.
func (n Node) Named(name string) bool { return name == n.Name() || name == n.address() }

// Listed reports whether the node came from a lookupd.
func (n Node) Listed() bool { return n.configured == "" }

// MayMatch reports whether the node may have that name and hold that topic;
// either may be "" for any. A configured node may, until it has been asked.
func (n Node) MayMatch(name, topic string) bool {
	named := name == "" || n.Named(name) || n.BroadcastAddress == ""
	holds := topic == "" || !n.Listed() || slices.ContainsFunc(n.Topics, func(t NodeTopic) bool { return t.Topic == topic })
	return named && holds
}

// address is where requests go. A configured address is known to work from
// here, which the node's broadcast address is not.
func (n Node) address() string {
	return cmp.Or(n.configured, n.Name())
}

func joinHostPort(host string, port int) string {
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port))
}

func compareNodes(a, b Node) int {
	if c := cmp.Compare(a.Hostname, b.Hostname); c != 0 {
		return c
	}
	return cmp.Compare(a.Name(), b.Name())
}

// A listing is one lookupd's description of a node.
type listing struct {
	Node
	Topics     []string `json:"topics"`
	Tombstones []bool   `json:"tombstones"`

	lookupd string
}

// mergeListings returns the distinct nodes among listings, by hostname.
func mergeListings(listings []listing) []Node {
	var nodes []Node
	index := make(map[string]int)
	for _, l := range listings {
		key := joinHostPort(l.BroadcastAddress, l.TCPPort)
		i, seen := index[key]
		if !seen {
			i = len(nodes)
			index[key] = i
			nodes = append(nodes, l.Node)
		}
		n := &nodes[i]
		n.RemoteAddresses = append(n.RemoteAddresses, l.lookupd+"/"+l.RemoteAddress)
		for j, topic := range l.Topics {
			n.Topics = append(n.Topics, NodeTopic{topic, j < len(l.Tombstones) && l.Tombstones[j]})
		}
	}

	var newest string // like all that is not a semantic version, older than any that is
	for _, n := range nodes {
		if compareVersions(n.Version, newest) > 0 {
			newest = n.Version
		}
	}
	for i := range nodes {
		n := &nodes[i]
		n.Topics = distinctTopics(n.Topics)
		n.OutOfDate = compareVersions(n.Version, newest) < 0
	}
	slices.SortFunc(nodes, compareNodes)
	return nodes
}

// distinctTopics sorts topics and keeps each once, tombstoned if any listing was.
func distinctTopics(topics []NodeTopic) []NodeTopic {
	slices.SortFunc(topics, func(a, b NodeTopic) int { return cmp.Compare(a.Topic, b.Topic) })
	distinct := topics[:0]
	for _, t := range topics {
		if last := len(distinct) - 1; last >= 0 && distinct[last].Topic == t.Topic {
			distinct[last].Tombstoned = distinct[last].Tombstoned || t.Tombstoned
		} else {
			distinct = append(distinct, t)
		}
	}
	return distinct
}

func compareVersions(a, b string) int { return semver.Compare("v"+a, "v"+b) }
