package broker

import (
	"slices"
	"strings"
	"time"

	"github.com/DataDog/sketches-go/ddsketch"

	"nsq/internal/ranges"
)

// A Filter narrows Stats. An empty name matches all.
type Filter struct {
	Topic, Channel string
	Consumers      bool // fill in ChannelStats.Consumers
}

// TopicStats are a topic's figures.
type TopicStats struct {
	ID       uint64 // tells it from an earlier one of its name
	Name     string
	Channels []ChannelStats
	Paused   bool
	Latency  Latency

	Depth, BackendDepth                      int64
	MessageCount, MessageBytes, DroppedCount int64
	DiskBytes, DamagedBytes                  int64
}

// ChannelStats are a channel's figures.
type ChannelStats struct {
	ID            uint64 // tells it from an earlier one of its name
	Name          string
	Paused        bool
	Latency       Latency
	ConsumerCount int
	Consumers     []ConsumerStats

	Depth, BackendDepth                     int64
	InFlightCount, DeferredCount, DeadCount int64
	OldestMessageAge                        time.Duration // of those waiting or in flight
	ChannelCounts
}

// ChannelCounts are the figures of a channel that only rise.
type ChannelCounts struct {
	MessageCount, FinishCount, DroppedCount       int64
	RequeueCount, TimeoutCount                    int64
	ZoneLocalCount, RegionLocalCount, GlobalCount int64 // deliveries
}

func (c *ChannelCounts) countDelivered(to Locality, n int64) {
	switch to {
	case SameZone:
		c.ZoneLocalCount += n
	case SameRegion:
		c.RegionLocalCount += n
	default:
		c.GlobalCount += n
	}
}

// ConsumerStats are a consumer's figures.
type ConsumerStats struct {
	Sink                                                  Sink
	ReadyCount, InFlightCount                             int64
	MessageCount, FinishCount, RequeueCount, TimeoutCount int64
}

// NodeStats are the figures that belong to no topic.
type NodeStats struct {
	DiskBytes    int64
	MemBytes     int64         // messages in memory
	DamagedBytes int64         // in messages and in state
	LateSyncs    int64         // timed syncs that may have missed the sync time-out
	SyncLag      time.Duration // how long the oldest timed sync has been waiting to start
}

// NodeStats returns the node's figures.
func (b *Broker) NodeStats() NodeStats {
	return NodeStats{b.store.DiskBytes(), b.store.MemBytes(), b.store.DamagedBytes(), b.syncer.late.Load(), b.syncer.lag()}
}

// Stats returns the figures of topics and channels, sorted by name. With a
// channel in the filter, topics that lack it are left out.
func (b *Broker) Stats(f Filter) []TopicStats {
	topics := b.topics()
	if f.Topic != "" {
		t, err := b.FindTopic(f.Topic)
		if err != nil {
			return nil
		}
		topics = []*Topic{t}
	}
	topics = slices.SortedFunc(slices.Values(topics), func(a, b *Topic) int { return strings.Compare(a.name, b.name) })
	stats := make([]TopicStats, 0, len(topics))
	for _, t := range topics {
		if s := t.stats(f); f.Channel == "" || len(s.Channels) > 0 {
			stats = append(stats, s)
		}
	}
	return stats
}

func (b *Broker) backendDepth(depth uint64, ephemeral bool) int64 {
	if ephemeral {
		return 0
	}
	return max(int64(depth)-int64(b.cfg.MemQueueSize), 0)
}

func (t *Topic) stats(f Filter) TopicStats {
	t.mu.Lock()
	t.collectLent()
	s := TopicStats{
		ID: t.id, Name: t.name, Paused: t.entry.Paused,
		Depth: int64(t.backlog.Len()), BackendDepth: t.broker.backendDepth(t.backlog.Len(), t.ephemeral),
		MessageCount: t.messageCount, MessageBytes: t.messageBytes, DroppedCount: t.droppedCount,
		DiskBytes: t.queue.DiskBytes(), DamagedBytes: t.queue.DamagedBytes(),
	}
	channels := t.channels
	t.mu.Unlock()

	if len(channels) > 1 {
		channels = slices.SortedFunc(slices.Values(channels), func(a, b *Channel) int { return strings.Compare(a.name, b.name) })
	}
	if f.Channel == "" {
		s.Channels = make([]ChannelStats, 0, len(channels))
	}
	var all *ddsketch.DDSketch
	for _, ch := range channels {
		ch.mu.Lock()
		samples := ch.samples()
		ch.mu.Unlock()
		if f.Channel == "" || f.Channel == ch.name {
			c := ch.stats(f.Consumers)
			c.Latency = t.broker.latencyOf(samples)
			s.Channels = append(s.Channels, c)
		}
		all = merge(all, samples)
	}
	if len(channels) > 0 {
		s.Latency = t.broker.latencyOf(all)
	}
	return s
}

func (ch *Channel) stats(withConsumers bool) ChannelStats {
	b := ch.topic.broker
	ch.mu.Lock()
	defer ch.mu.Unlock()
	s := ChannelStats{
		ID: ch.id, Name: ch.name, Paused: ch.entry.Paused, ConsumerCount: len(ch.consumers), ChannelCounts: ch.counts,
		Depth: int64(ch.depth()), BackendDepth: b.backendDepth(ch.depth(), ch.ephemeral),
		InFlightCount: ch.inFlight.count, DeferredCount: int64(ch.deferred.Len()), DeadCount: int64(ch.dead.Len()),
	}
	if withConsumers {
		s.Consumers = make([]ConsumerStats, len(ch.consumers))
		for i, c := range ch.consumers {
			s.Consumers[i] = c.stats()
		}
	}
	if s.Depth+s.InFlightCount > 0 {
		s.OldestMessageAge = ch.oldestAge()
	}
	return s
}

// Stats returns the consumer's figures.
func (c *Consumer) Stats() ConsumerStats {
	c.channel.mu.Lock()
	defer c.channel.mu.Unlock()
	return c.stats()
}

func (c *Consumer) stats() ConsumerStats {
	return ConsumerStats{c.sink, int64(c.limit), int64(c.inFlight), c.messageCount, c.finishCount, c.requeueCount, c.timeoutCount}
}

// oldestAge lets go of the channel's lock if it has to read.
func (ch *Channel) oldestAge() time.Duration {
	now := ch.topic.broker.env.wall()
	published := now
	for r := range ch.inFlight.heap.All() {
		published = min(published, r.published)
	}
	if first, known := ch.oldestWaiting(), ch.oldest; first.Len() > 0 {
		ch.mu.Unlock()
		age, err := ch.source().age(known, ranges.Range{Lo: first.Lo, Hi: first.Lo + 1})
		ch.mu.Lock()
		ch.oldest = age
		if err == nil && age.published != 0 {
			published = min(published, age.published)
		}
	}
	return time.Duration(now - published)
}
