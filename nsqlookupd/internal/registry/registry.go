// Package registry records which producer holds which topic and channel. It
// does no I/O, and is told the time.
package registry

import (
	"strings"
	"sync"
	"time"

	"nsq/internal/protocol"
)

type set[T comparable] map[T]struct{}

// A Registry is safe for concurrent use. Names are not checked here.
type Registry struct {
	inactiveAfter time.Duration
	tombstoneLife time.Duration

	mu        sync.RWMutex // guards the fields below, the topics, and each producer's state
	producers set[*Producer]
	topics    map[string]*topic
}

// A topic's producers include those of each of its channels.
type topic struct {
	name       string
	producers  set[*Producer]
	channels   map[string]set[*Producer]
	tombstones map[*Producer]time.Time // when each was laid; they stay after they expire
}

// New returns an empty registry with these two lifetimes.
func New(inactiveAfter, tombstoneLife time.Duration) *Registry {
	return &Registry{
		inactiveAfter: inactiveAfter,
		tombstoneLife: tombstoneLife,
		producers:     make(set[*Producer]),
		topics:        make(map[string]*topic),
	}
}

// Join adds a producer, seen at now.
func (r *Registry) Join(info Info, now time.Time) *Producer {
	p := newProducer(info, now)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.producers[p] = struct{}{}
	return p
}

// Leave removes a producer from everything.
func (r *Registry) Leave(p *Producer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for t := range p.topics {
		r.leaveTopic(p, t)
	}
	delete(r.producers, p)
}

// Create adds a topic, and a channel of it unless that is "".
func (r *Registry) Create(topic, channel string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.create(topic, channel)
}

// create copies the names that it keeps, which may be parts of long requests.
func (r *Registry) create(name, channel string) *topic {
	t := r.topics[name]
	if t == nil {
		t = &topic{name: strings.Clone(name), producers: make(set[*Producer]), channels: make(map[string]set[*Producer])}
		r.topics[t.name] = t
	}
	if channel != "" && t.channels[channel] == nil {
		t.channels[strings.Clone(channel)] = make(set[*Producer])
	}
	return t
}

// Register is Create, and adds p to the topic and the channel.
func (r *Registry) Register(p *Producer, topic, channel string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.create(topic, channel)
	t.producers[p], p.topics[t] = struct{}{}, struct{}{}
	if channel != "" {
		t.channels[channel][p] = struct{}{}
	}
}

// Unregister takes p off a channel or, if that is "", off the topic and all its
// channels. An ephemeral name goes with its last producer.
func (r *Registry) Unregister(p *Producer, topic, channel string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch t := r.topics[topic]; {
	case t == nil:
	case channel == "":
		r.leaveTopic(p, t)
	default:
		t.leaveChannel(p, channel)
	}
}

func (r *Registry) leaveTopic(p *Producer, t *topic) {
	for channel, producers := range t.channels {
		if _, holds := producers[p]; holds {
			t.leaveChannel(p, channel)
		}
	}
	delete(t.producers, p)
	delete(t.tombstones, p)
	delete(p.topics, t)
	if len(t.producers) == 0 && protocol.Ephemeral(t.name) {
		delete(r.topics, t.name)
	}
}

func (t *topic) leaveChannel(p *Producer, channel string) {
	delete(t.channels[channel], p)
	if len(t.channels[channel]) == 0 && protocol.Ephemeral(channel) {
		delete(t.channels, channel)
	}
}

// DeleteTopic forgets a topic with its channels and their producers.
func (r *Registry) DeleteTopic(topic string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.topics[topic]; t != nil {
		for p := range t.producers {
			delete(p.topics, t)
		}
		delete(r.topics, topic)
	}
}

// DeleteChannel forgets a channel, and reports whether it was known.
func (r *Registry) DeleteChannel(topic, channel string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.topics[topic]
	if t == nil || t.channels[channel] == nil {
		return false
	}
	delete(t.channels, channel)
	return true
}

// Tombstone hides from lookups of a topic those of its producers whose broadcast
// address and HTTP port are node.
func (r *Registry) Tombstone(topic, node string, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.topics[topic]
	if t == nil {
		return
	}
	for p := range t.producers {
		if p.isNode(node) {
			if t.tombstones == nil {
				t.tombstones = make(map[*Producer]time.Time)
			}
			t.tombstones[p] = now
		}
	}
}
