package cluster

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"
)

// maxChannelLookups bounds the topics whose channels are asked for at once.
const maxChannelLookups = 16

// ErrNodeNotFound is returned for a name that is not of a node of the cluster.
var ErrNodeNotFound = errors.New("no such node in the cluster")

// A directory is a lookupd's reply to any of its GET routes.
type directory struct {
	Topics    []string  `json:"topics"`
	Channels  []string  `json:"channels"`
	Producers []listing `json:"producers"`

	answered []string // the lookupds that it came from
}

// lookup asks every lookupd, and returns the union of their replies.
func (q *Query) lookup(ctx context.Context, path string, query url.Values) (directory, error) {
	replies, errs := each(q.sources.Lookupds, func(lookupd string) (reply directory, err error) {
		err = q.send(ctx, lookupd, call{path: path, query: query}, &reply)
		return reply, err
	})
	all := directory{answered: succeeded(q.sources.Lookupds, errs)}
	for i, reply := range replies {
		all.Topics = append(all.Topics, reply.Topics...)
		all.Channels = append(all.Channels, reply.Channels...)
		for _, l := range reply.Producers {
			l.lookupd = q.sources.Lookupds[i]
			all.Producers = append(all.Producers, l)
		}
	}
	all.Topics, all.Channels = sortedSet(all.Topics), sortedSet(all.Channels)
	return all, q.settle("nsqlookupd", errs)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// Topics returns the sorted names of all topics.
func (q *Query) Topics(ctx context.Context) ([]string, error) {
	if !q.direct() {
		all, err := q.lookup(ctx, "/topics", nil)
		return all.Topics, err
	}
	nodes, err := q.Nodes(ctx)
	var names []string
	for _, node := range nodes {
		for _, t := range node.Topics {
			names = append(names, t.Topic)
		}
	}
	return sortedSet(names), err
}

// InactiveTopics returns the topics that the lookupds know and no node
// produces, each with its sorted channels.
func (q *Query) InactiveTopics(ctx context.Context) (map[string][]string, error) {
	inactive := make(map[string][]string)
	if q.direct() {
		return inactive, nil
	}
	known, err := q.lookup(ctx, "/topics", nil)
	if err != nil {
		return nil, err
	}
	live := Sources{Lookupds: known.answered} // a dead lookupd is waited for only once
	nodes, err := q.client.Query(live).Members(ctx)
	if err != nil {
		return nil, err
	}
	topics := unproduced(known.Topics, nodes)

	channels := make([][]string, len(topics))
	var group errgroup.Group
	group.SetLimit(maxChannelLookups)
	for i, topic := range topics {
		group.Go(func() error {
			all, err := q.client.Query(live).lookup(ctx, "/channels", url.Values{"topic": {topic}})
			channels[i] = all.Channels
			return err
		})
	}
	err = group.Wait()
	for i, topic := range topics {
		inactive[topic] = channels[i]
	}
	return inactive, err
}

func unproduced(topics []string, nodes []Node) []string {
	produced := make(map[string]bool)
	for _, node := range nodes {
		for _, t := range node.Topics {
			produced[t.Topic] = produced[t.Topic] || !t.Tombstoned
		}
	}
	return slices.DeleteFunc(topics, func(topic string) bool { return produced[topic] })
}

// succeeded returns the items whose error is nil.
func succeeded[T any](items []T, errs []error) []T {
	var kept []T
	for i, item := range items {
		if errs[i] == nil {
			kept = append(kept, item)
		}
	}
	return kept
}

// Members returns the cluster's nodes without contacting them. Configured
// nodes are described as they last described themselves, without topics.
func (q *Query) Members(ctx context.Context) ([]Node, error) {
	if !q.direct() {
		all, err := q.lookup(ctx, "/nodes", nil)
		return mergeListings(all.Producers), err
	}
	nodes := make([]Node, len(q.sources.NSQDs))
	for i, address := range q.sources.NSQDs {
		id, _ := q.client.identity(address)
		nodes[i] = id.Node
	}
	return nodes, nil
}

// Nodes returns the cluster's nodes with their topics, by hostname.
func (q *Query) Nodes(ctx context.Context) ([]Node, error) {
	nodes, err := q.Members(ctx)
	if err != nil || !q.direct() {
		return nodes, err
	}
	stats, err := q.Stats(ctx, nodes, Filter{})
	return nodesOf(stats, func(s NodeStats) bool { return s.Err == nil }), err
}

// Node returns the member of that name, or [ErrNodeNotFound].
func (q *Query) Node(ctx context.Context, name string) (Node, error) {
	named := func(n Node) bool { return n.Named(name) }
	nodes, err := q.Members(ctx)
	if q.direct() && !slices.ContainsFunc(nodes, named) {
		nodes, err = q.Nodes(ctx) // it may not have told us its name yet
	}
	if err != nil {
		return Node{}, err
	}
	if i := slices.IndexFunc(nodes, named); i >= 0 {
		return nodes[i], nil
	}
	return Node{}, ErrNodeNotFound
}

// Producers returns the nodes that hold a topic.
func (q *Query) Producers(ctx context.Context, topic string) ([]Node, error) {
	if !q.direct() {
		all, err := q.lookup(ctx, "/lookup", url.Values{"topic": {topic}})
		return mergeListings(all.Producers), err
	}
	nodes, _ := q.Members(ctx)
	stats, err := q.Stats(ctx, nodes, Filter{Topic: topic})
	return nodesOf(stats, func(s NodeStats) bool { return len(s.Topics) > 0 }), err
}

func nodesOf(stats []NodeStats, keep func(NodeStats) bool) []Node {
	var nodes []Node
	for _, s := range stats {
		if keep(s) {
			nodes = append(nodes, s.Node)
		}
	}
	return nodes
}
