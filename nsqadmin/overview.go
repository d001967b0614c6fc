package nsqadmin

import (
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"nsq/internal/cluster"
)

// An overview is everything that a page of the UI shows, for one request to each node.
type overview struct {
	Nodes  []nodeRow  `json:"nodes"`
	Topics []topicRow `json:"topics"`
}

// The states of a node.
const (
	stateOK          = "ok"
	stateUnhealthy   = "unhealthy"
	stateDraining    = "draining"
	stateUnreachable = "unreachable"
	stateVanished    = "vanished"
)

type nodeRow struct {
	Name     string `json:"name"`
	State    string `json:"state"`
	Detail   string `json:"detail"`
	Extended bool   `json:"extended"` // it has the routes that NSQ 1.3 lacks
	Draining bool   `json:"draining"`
	cluster.Node
	StartTime int64 `json:"start_time"`
	LastSeen  int64 `json:"last_seen,omitempty"`
	nodeSums
	Memory map[string]int64 `json:"memory,omitempty"`
}

type nodeSums struct {
	Held         *int64 `json:"held,omitempty"` // nil if not known
	MessageCount int64  `json:"message_count"`
	Finished     int64  `json:"finished"`
	ClientCount  int64  `json:"client_count"`
}

func sumNode(topics []*cluster.Topic) nodeSums {
	var held int64
	sums := nodeSums{Held: &held}
	for _, t := range topics {
		held += t.Depth
		sums.MessageCount += t.MessageCount
		for _, c := range t.Channels {
			held += c.Depth + c.InFlightCount + c.DeferredCount
			if c.ChannelExtras != nil {
				held += c.DeadCount
			}
			sums.Finished += c.Finished()
			sums.ClientCount += c.ClientCount
		}
	}
	return sums
}

// A row's epoch changes when a node that it sums restarts, joins or leaves:
// counters of different epochs cannot be subtracted.
type topicRow struct {
	*cluster.Topic
	Epoch    uint32       `json:"epoch"`
	Nodes    []topicRow   `json:"nodes,omitempty"`
	Channels []channelRow `json:"channels"`
}

type channelRow struct {
	*cluster.Channel
	Epoch           uint32             `json:"epoch"`
	Finished        int64              `json:"finished"`
	UnattendedNodes int                `json:"unattended_nodes,omitempty"` // with a backlog and no consumer
	Nodes           []channelRow       `json:"nodes,omitempty"`
	Clients         []cluster.Consumer `json:"clients,omitempty"`
}

func (s *Server) showOverview(r *request) (any, error) {
	only := r.arg("node")
	filter := cluster.Filter{Topic: r.arg("topic"), Channel: r.arg("channel")}
	filter.Clients = filter.Channel != "" || only != ""

	members, err := r.cluster.Members(r.Context())
	if err != nil {
		return nil, err
	}
	now := time.Now()
	vanished := s.roster.update(members, now)
	members = slices.DeleteFunc(members, func(n cluster.Node) bool { return !n.MayMatch(only, filter.Topic) })
	members = preferNamed(members, func(n cluster.Node) bool { return only != "" && n.Named(only) })
	stats := r.cluster.Survey(r.Context(), members, filter)
	stats = preferNamed(stats, func(s cluster.NodeStats) bool { return only != "" && s.Node.Named(only) })
	stats = slices.DeleteFunc(stats, func(s cluster.NodeStats) bool {
		return s.Err == nil && (only != "" && !s.Node.Named(only) || filter.Topic != "" && len(s.Topics) == 0)
	})

	o := overview{Nodes: []nodeRow{}, Topics: []topicRow{}}
	rows := rowMaker{epochs: make(map[string]uint32), perNode: filter.Topic != ""}
	for _, node := range stats {
		row := newNodeRow(node)
		switch {
		case node.Err != nil:
			row.Held = s.roster.held(row.Name)
		case filter.Topic == "" && filter.Channel == "":
			s.roster.measured(row.Name, row.Held, row.Draining, now)
		default: // row.Held is only a part of what it holds
			s.roster.measured(row.Name, nil, row.Draining, now)
		}
		if node.Err == nil && r.arg("node_topics") != "true" {
			row.Topics = nil
		}
		o.Nodes = append(o.Nodes, row)
		rows.epochs[row.Name] = crc32.ChecksumIEEE(strconv.AppendInt([]byte(row.Name+" "), node.StartTime, 10))
	}
	for _, v := range vanished {
		if v.node.MayMatch(only, filter.Topic) {
			v.node.RemoteAddresses = nil
			o.Nodes = append(o.Nodes, nodeRow{Name: v.node.Name(), State: stateVanished, Node: v.node, LastSeen: v.listed.Unix(), nodeSums: nodeSums{Held: v.held}})
		}
	}

	topics := cluster.MergeTopics(stats)
	if only != "" && len(stats) == 1 {
		topics = stats[0].Topics
	}
	for _, t := range topics {
		o.Topics = append(o.Topics, rows.topic(t))
	}
	return o, nil
}

// preferNamed returns only the named node if it is among nodes. Otherwise it
// may be any of those that have not yet said who they are.
func preferNamed[N any](nodes []N, named func(N) bool) []N {
	if i := slices.IndexFunc(nodes, named); i >= 0 {
		return nodes[i : i+1]
	}
	return nodes
}

func newNodeRow(s cluster.NodeStats) nodeRow {
	row := nodeRow{Name: s.Node.Name(), State: stateOK, Node: s.Node}
	if s.Err != nil {
		row.State, row.Detail = stateUnreachable, s.Err.Error()
		return row
	}
	row.StartTime, row.Memory, row.nodeSums = s.StartTime, s.Memory, sumNode(s.Topics)
	row.Extended = s.Draining != nil
	row.Draining = row.Extended && *s.Draining
	switch {
	case s.Health != "OK":
		row.State, row.Detail = stateUnhealthy, s.Health
	case row.Draining:
		row.State = stateDraining
	}
	return row
}

type rowMaker struct {
	epochs  map[string]uint32 // by node
	perNode bool              // merged rows list their parts
}

func (m rowMaker) topic(t *cluster.Topic) topicRow {
	row := topicRow{Topic: t, Epoch: m.epochs[t.Node], Channels: make([]channelRow, len(t.Channels))}
	for _, part := range t.Nodes {
		row.Epoch += m.epochs[part.Node]
		if m.perNode {
			row.Nodes = append(row.Nodes, m.topic(part))
		}
	}
	for i, c := range t.Channels {
		row.Channels[i] = m.channel(c)
	}
	return row
}

func (m rowMaker) channel(c *cluster.Channel) channelRow {
	row := channelRow{Channel: c, Epoch: m.epochs[c.Node], Finished: c.Finished(), Clients: c.Clients}
	for _, part := range c.Nodes {
		row.Epoch += m.epochs[part.Node]
		if part.Depth > 0 && part.ClientCount == 0 {
			row.UnattendedNodes++
		}
		if m.perNode {
			row.Nodes = append(row.Nodes, channelRow{Channel: part, Epoch: m.epochs[part.Node], Finished: part.Finished()})
		}
	}
	return row
}
