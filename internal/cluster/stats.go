package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"time"
)

// ErrChannelNotFound is returned for a channel that no node has.
var ErrChannelNotFound = errors.New("no node has the channel")

// A Filter narrows the figures that nodes report. Empty names do not narrow.
type Filter struct {
	Topic, Channel string
	Clients        bool // list each channel's consumers
}

// NodeStats is one node's answer to /stats, or in Err the lack of one.
type NodeStats struct {
	Node Node  `json:"-"`
	Err  error `json:"-"`

	Health    string           `json:"health"`
	StartTime int64            `json:"start_time"`
	Topics    []*Topic         `json:"topics"`
	Memory    map[string]int64 `json:"memory"`
	Draining  *bool            `json:"draining"` // nil on NSQ 1.3
}

// Stats is Survey as a step of the query: failures become its error or its warning.
func (q *Query) Stats(ctx context.Context, nodes []Node, f Filter) ([]NodeStats, error) {
	stats := q.Survey(ctx, nodes, f)
	errs := make([]error, len(stats))
	for i, s := range stats {
		errs[i] = s.Err
	}
	return stats, q.settle("nsqd", errs)
}

// Survey asks each node for its figures, and returns one result for each, by hostname.
func (q *Query) Survey(ctx context.Context, nodes []Node, f Filter) []NodeStats {
	query := Target{f.Topic, f.Channel}.values()
	query.Set("format", "json")
	if !f.Clients {
		query.Set("include_clients", "false")
	}
	stats, _ := each(nodes, func(node Node) (NodeStats, error) {
		s, err := q.nodeStats(ctx, node, query)
		if err != nil {
			return NodeStats{Node: node, Err: err}, err
		}
		return s, nil
	})
	slices.SortFunc(stats, func(a, b NodeStats) int { return compareNodes(a.Node, b.Node) })
	return stats
}

func (q *Query) nodeStats(ctx context.Context, node Node, query url.Values) (NodeStats, error) {
	s := NodeStats{Node: node}
	fetch := func() error { return q.send(ctx, node.address(), call{path: "/stats", query: query}, &s) }
	if node.Listed() {
		if err := fetch(); err != nil {
			return s, err
		}
	} else if err := q.fetchIdentified(ctx, &s, fetch); err != nil {
		return s, err
	}

	now := time.Now()
	for _, t := range s.Topics {
		t.annotate(s.Node, now)
		if !node.Listed() {
			s.Node.Topics = append(s.Node.Topics, NodeTopic{Topic: t.Name})
		}
	}
	return s, nil
}

// An identity is what a configured node says of itself in /info. It holds until
// the node restarts, so a refresh need not ask again.
type identity struct {
	Node
	StartTime int64 `json:"start_time"`
}

func (c *Client) identity(address string) (id identity, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, known = c.identities[address]
	id.configured = address
	return id, known
}

// fetchIdentified calls fetch, which fills s, and makes s.Node current.
func (q *Query) fetchIdentified(ctx context.Context, s *NodeStats, fetch func() error) error {
	address := s.Node.configured
	id, known := q.client.identity(address)
	identify := func() error {
		id = identity{Node: Node{configured: address}}
		if err := q.send(ctx, address, call{path: "/info"}, &id); err != nil {
			return err
		}
		q.client.mu.Lock()
		defer q.client.mu.Unlock()
		q.client.identities[address] = id
		return nil
	}

	var err error
	if !known {
		identified := make(chan error)
		go func() { identified <- identify() }()
		err = cmp.Or(fetch(), <-identified)
	} else if err = fetch(); err == nil && s.StartTime != id.StartTime {
		err = identify()
	}
	s.Node = id.Node
	return err
}

// Topic returns a topic's figures merged over its producers: zero if it has none.
func (q *Query) Topic(ctx context.Context, f Filter) (*Topic, error) {
	var nodes []Node
	var err error
	if q.direct() {
		nodes, err = q.Members(ctx) // the figures themselves say who produces it
	} else {
		nodes, err = q.Producers(ctx, f.Topic)
	}
	if err != nil {
		return nil, err
	}
	stats, err := q.Stats(ctx, nodes, f)
	if err != nil {
		return nil, err
	}
	for _, topic := range MergeTopics(stats) {
		if topic.Name == f.Topic {
			return topic, nil
		}
	}
	return mergeTopic(f.Topic, nil), nil
}

// Channel returns a channel's figures merged over its nodes, or [ErrChannelNotFound].
func (q *Query) Channel(ctx context.Context, f Filter) (*Channel, error) {
	topic, err := q.Topic(ctx, f)
	if err != nil {
		return nil, err
	}
	for _, channel := range topic.Channels {
		if channel.Name == f.Channel {
			return channel, nil
		}
	}
	return nil, ErrChannelNotFound
}
