package registry

import (
	"iter"
	"maps"
	"slices"
	"time"
)

// AllTopics stands for every topic in [Registry.Channels] and [Registry.Lookup].
const AllTopics = "*"

func (r *Registry) active(p *Producer, now time.Time) bool {
	return now.Sub(p.Seen()) <= r.inactiveAfter
}

func (r *Registry) tombstoned(p *Producer, t *topic, now time.Time) bool {
	laid, ok := t.tombstones[p]
	return ok && now.Sub(laid) < r.tombstoneLife
}

// matching returns the topics that a name stands for.
func (r *Registry) matching(name string) []*topic {
	if name == AllTopics {
		return slices.Collect(maps.Values(r.topics))
	}
	if t := r.topics[name]; t != nil {
		return []*topic{t}
	}
	return nil
}

func channelsOf(topics []*topic) (channels []string) {
	for _, t := range topics {
		for channel := range t.channels {
			channels = append(channels, channel)
		}
	}
	return channels
}

// Topics returns every topic's name. Like all lists here, it is in no order.
func (r *Registry) Topics() []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.AppendSeq(make([]string, 0, len(r.topics)), maps.Keys(r.topics))
}

// Channels returns the names of a topic's channels.
func (r *Registry) Channels(topic string) []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return channelsOf(r.matching(topic))
}

// Lookup returns a topic's channels and its producers that are neither inactive
// nor tombstoned, and whether the topic is known.
func (r *Registry) Lookup(topic string, now time.Time) (channels []string, producers []*Producer, known bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	topics := r.matching(topic)
	switch len(topics) {
	case 0:
		return nil, nil, false
	case 1:
		producers = make([]*Producer, 0, len(topics[0].producers))
		for p := range topics[0].producers {
			if r.active(p, now) && !r.tombstoned(p, topics[0], now) {
				producers = append(producers, p)
			}
		}
	default:
		for p := range r.producers {
			if r.active(p, now) && r.offersAnyTopic(p, now) {
				producers = append(producers, p)
			}
		}
	}
	return channelsOf(topics), producers, true
}

func (r *Registry) offersAnyTopic(p *Producer, now time.Time) bool {
	for t := range p.topics {
		if !r.tombstoned(p, t, now) {
			return true
		}
	}
	return false
}

// A Node is a producer with its topics and, index for index, whether a
// tombstone hides it from each.
type Node struct {
	*Producer
	Topics     []string
	Tombstones []bool
}

// Nodes yields the active producers. A node's slices are reused for the next.
// The lock is taken per node, so that a large cluster's list holds up no one.
func (r *Registry) Nodes(now time.Time) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		r.mu.RLock()
		producers := slices.Collect(maps.Keys(r.producers))
		r.mu.RUnlock()
		var n Node
		for _, n.Producer = range producers {
			if r.describe(&n, now) && !yield(n) {
				return
			}
		}
	}
}

// describe fills in n, unless its producer is inactive or has left.
func (r *Registry) describe(n *Node, now time.Time) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if _, present := r.producers[n.Producer]; !present || !r.active(n.Producer, now) {
		return false
	}
	n.Topics, n.Tombstones = n.Topics[:0], n.Tombstones[:0]
	for t := range n.topics {
		n.Topics = append(n.Topics, t.name)
		n.Tombstones = append(n.Tombstones, r.tombstoned(n.Producer, t, now))
	}
	return true
}

// A Registration is a producer's place on a channel, on a topic (Channel is "")
// or in the registry itself (Topic is "" too).
type Registration struct {
	*Producer
	Topic, Channel string
	TombstonedAt   time.Time // zero if never; only on a topic
}

// Registrations returns all of them, hidden ones too.
func (r *Registry) Registrations() []Registration {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var all []Registration
	for p := range r.producers {
		all = append(all, Registration{Producer: p})
	}
	for _, t := range r.topics {
		for p := range t.producers {
			all = append(all, Registration{Producer: p, Topic: t.name, TombstonedAt: t.tombstones[p]})
		}
		for channel, producers := range t.channels {
			for p := range producers {
				all = append(all, Registration{Producer: p, Topic: t.name, Channel: channel})
			}
		}
	}
	return all
}

// Stats are the registry's figures at one moment.
type Stats struct {
	Active, Inactive int // producers
	Channels         int
	Tombstones       int            // in force
	Listed           map[string]int // by topic, the producers that a lookup returns
}

// Stats counts what the registry holds at now.
func (r *Registry) Stats(now time.Time) Stats {
	r.mu.RLock()
	defer r.mu.RUnlock()
	s := Stats{Listed: make(map[string]int, len(r.topics))}
	// Hidden producers are few, so they are subtracted and the rest not visited.
	for name, t := range r.topics {
		s.Channels += len(t.channels)
		s.Listed[name] = len(t.producers)
		for p := range t.tombstones {
			if r.tombstoned(p, t, now) {
				s.Tombstones++
				s.Listed[name]--
			}
		}
	}
	for p := range r.producers {
		if r.active(p, now) {
			s.Active++
			continue
		}
		s.Inactive++
		for t := range p.topics {
			if !r.tombstoned(p, t, now) {
				s.Listed[t.name]--
			}
		}
	}
	return s
}
