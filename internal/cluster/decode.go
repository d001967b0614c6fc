package cluster

import "time"

// decodeStats reads nsqd's /stats. A page can need a quarter of a million
// channels, on which encoding/json would spend most of the page's time.
func decodeStats(data []byte, stats *NodeStats) error {
	s := &scanner{data: data}
	for key := range s.keys() {
		switch string(key) {
		case "health":
			stats.Health = s.string()
		case "start_time":
			stats.StartTime = s.int()
		case "topics":
			for range s.items {
				stats.Topics = append(stats.Topics, decodeTopic(s))
			}
		case "memory":
			stats.Memory = decodeSlowly[map[string]int64](s)
		case "draining":
			stats.Draining = new(s.bool())
		default:
			s.value()
		}
	}
	if s.peek() != 0 {
		s.fail("the end")
	}
	return s.err
}

func decodeTopic(s *scanner) *Topic {
	t := &Topic{Channels: []*Channel{}}
	for key := range s.keys() {
		switch string(key) {
		case "topic_name":
			t.Name = s.string()
		case "channels":
			for range s.items {
				t.Channels = append(t.Channels, decodeChannel(s))
			}
		case "depth":
			t.Depth = s.int()
		case "backend_depth":
			t.BackendDepth = s.int()
		case "message_count":
			t.MessageCount = s.int()
		case "paused":
			t.Paused = s.bool()
		case "e2e_processing_latency":
			t.Latency = decodeLatency(s)
		case "disk_bytes":
			ensure(&t.TopicExtras).DiskBytes = s.int()
		case "dropped_count":
			ensure(&t.TopicExtras).DroppedCount = s.int()
		case "damaged_bytes":
			ensure(&t.TopicExtras).DamagedBytes = s.int()
		default:
			s.value()
		}
	}
	return t
}

func decodeChannel(s *scanner) *Channel {
	c := new(Channel)
	for key := range s.keys() {
		switch string(key) {
		case "channel_name":
			c.Name = s.string()
		case "depth":
			c.Depth = s.int()
		case "backend_depth":
			c.BackendDepth = s.int()
		case "in_flight_count":
			c.InFlightCount = s.int()
		case "deferred_count":
			c.DeferredCount = s.int()
		case "message_count":
			c.MessageCount = s.int()
		case "zone_local_msg_count":
			c.ZoneLocal = s.int()
		case "region_local_msg_count":
			c.RegionLocal = s.int()
		case "global_msg_count":
			c.Global = s.int()
		case "requeue_count":
			c.RequeueCount = s.int()
		case "timeout_count":
			c.TimeoutCount = s.int()
		case "client_count":
			c.ClientCount = s.int()
		case "clients":
			c.Clients = decodeSlowly[[]Consumer](s)
		case "paused":
			c.Paused = s.bool()
		case "e2e_processing_latency":
			c.Latency = decodeLatency(s)
		case "finish_count":
			ensure(&c.ChannelExtras).FinishCount = s.int()
		case "dead_count":
			ensure(&c.ChannelExtras).DeadCount = s.int()
		case "dropped_count":
			ensure(&c.ChannelExtras).DroppedCount = s.int()
		case "oldest_message_age":
			ensure(&c.ChannelExtras).OldestMessageAge = time.Duration(s.int())
		default:
			s.value()
		}
	}
	return c
}

func decodeLatency(s *scanner) (l Latency) {
	for key := range s.keys() {
		switch string(key) {
		case "count":
			l.Count = s.int()
		case "percentiles":
			for range s.items {
				l.Percentiles = append(l.Percentiles, decodePercentile(s))
			}
		default:
			s.value()
		}
	}
	return l
}

func decodePercentile(s *scanner) (p Percentile) {
	for key := range s.keys() {
		switch string(key) {
		case "quantile":
			p.Quantile = s.float()
		case "value":
			p.Value = new(s.float())
		default:
			s.value()
		}
	}
	return p
}

// ensure returns *p, after making it if it was nil.
func ensure[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}
