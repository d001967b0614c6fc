package cluster

import (
	"cmp"
	"maps"
	"slices"
)

// everyNode stands for the node of merged figures.
const everyNode = "*"

// MergeTopics sums the nodes' figures topic by topic, in order of name.
func MergeTopics(stats []NodeStats) []*Topic {
	byName := make(map[string][]*Topic)
	for _, s := range stats {
		for _, t := range s.Topics {
			byName[t.Name] = append(byName[t.Name], t)
		}
	}
	var topics []*Topic
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		topics = append(topics, mergeTopic(name, byName[name]))
	}
	return topics
}

func mergeTopic(name string, parts []*Topic) *Topic {
	t := &Topic{Node: everyNode, Name: name, Nodes: parts, Latency: Latency{Topic: name, Host: everyNode}}
	channels := make(map[string][]*Channel)
	for _, p := range parts {
		t.Depth += p.Depth
		t.MemoryDepth += p.MemoryDepth
		t.BackendDepth += p.BackendDepth
		t.MessageCount += p.MessageCount
		t.DeliveryCount += p.DeliveryCount
		t.Locality.add(p.Locality)
		t.Paused = t.Paused || p.Paused
		t.Latency.add(p.Latency)
		if p.TopicExtras != nil {
			ensure(&t.TopicExtras).DiskBytes += p.DiskBytes
			t.DroppedCount += p.DroppedCount
			t.DamagedBytes += p.DamagedBytes
		}
		for _, c := range p.Channels {
			channels[c.Name] = append(channels[c.Name], c)
		}
	}
	for _, channel := range slices.Sorted(maps.Keys(channels)) {
		t.Channels = append(t.Channels, mergeChannel(name, channel, channels[channel]))
	}
	return t
}

func mergeChannel(topic, name string, parts []*Channel) *Channel {
	c := &Channel{
		Node: everyNode, TopicName: topic, Name: name, Nodes: parts,
		Latency: Latency{Topic: topic, Channel: name, Host: everyNode},
	}
	for _, p := range parts {
		c.Depth += p.Depth
		c.MemoryDepth += p.MemoryDepth
		c.BackendDepth += p.BackendDepth
		c.InFlightCount += p.InFlightCount
		c.DeferredCount += p.DeferredCount
		c.RequeueCount += p.RequeueCount
		c.TimeoutCount += p.TimeoutCount
		c.MessageCount += p.MessageCount
		c.DeliveryCount += p.DeliveryCount
		c.Locality.add(p.Locality)
		c.ClientCount += p.ClientCount
		c.Clients = append(c.Clients, p.Clients...)
		c.Paused = c.Paused || p.Paused
		c.Latency.add(p.Latency)
		if p.ChannelExtras != nil {
			ensure(&c.ChannelExtras).FinishCount += p.FinishCount
			c.DeadCount += p.DeadCount
			c.DroppedCount += p.DroppedCount
			c.OldestMessageAge = max(c.OldestMessageAge, p.OldestMessageAge)
		}
	}
	slices.SortFunc(c.Clients, func(a, b Consumer) int {
		return cmp.Or(
			cmp.Compare(a.Node, b.Node),
			cmp.Compare(a.distance(), b.distance()),
			cmp.Compare(a.RemoteAddress, b.RemoteAddress),
		)
	})
	return c
}

// add merges one node's latency into l, weighting averages by their counts.
func (l *Latency) add(part Latency) {
	l.Count += part.Count
	for _, p := range part.Percentiles {
		i := slices.IndexFunc(l.Percentiles, func(q Percentile) bool { return q.Quantile == p.Quantile })
		if i < 0 {
			i = len(l.Percentiles)
			l.Percentiles = append(l.Percentiles, Percentile{Quantile: p.Quantile, Min: p.Min})
		}
		sum := &l.Percentiles[i]
		sum.Min, sum.Max = min(sum.Min, p.Min), max(sum.Max, p.Max)
		if sum.Count += p.Count; sum.Count > 0 {
			sum.Average += (p.Average - sum.Average) * float64(p.Count) / float64(sum.Count)
		}
	}
}
