package statsd

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"nsq/internal/vfs/faultfs"
	"nsq/nsqd/internal/broker"
)

func TestResolvePrefix(t *testing.T) {
	for pattern, want := range map[string]string{"": "", "a.": "a.", "nsq.%s": "nsq.h_example_80.", "%s.%d.%s": "h_example_80.%d.h_example_80."} {
		if got := ResolvePrefix(pattern, "h.example", 80); got != want {
			t.Errorf("%q gives %q, want %q", pattern, got, want)
		}
	}
}

func TestLines(t *testing.T) {
	w := lineWriter{cfg: Config{Prefix: "p.", ExcludeEphemeral: true}}
	latency := broker.Latency{Quantiles: []broker.Quantile{{Quantile: 0.999, Value: 14.5}}}
	got := string(w.next([]broker.TopicStats{
		{Name: "e#ephemeral", Channels: []broker.ChannelStats{{Name: "plain"}}},
		{Name: "t", MessageCount: 1, MessageBytes: 2, Depth: 3, BackendDepth: 4, Latency: latency, Channels: []broker.ChannelStats{
			{
				Name: "c", Depth: 6, BackendDepth: 7, InFlightCount: 8, DeferredCount: 9, ConsumerCount: 12, Latency: latency,
				ChannelCounts: broker.ChannelCounts{MessageCount: 5, RequeueCount: 10, TimeoutCount: 11},
			},
			{Name: "e#ephemeral"},
		}},
	}))
	want := `p.topic.t.message_count:1|c
p.topic.t.message_bytes:2|c
p.topic.t.depth:3|g
p.topic.t.backend_depth:4|g
p.topic.t.e2e_processing_latency_100:14|g
p.topic.t.channel.c.message_count:5|c
p.topic.t.channel.c.depth:6|g
p.topic.t.channel.c.backend_depth:7|g
p.topic.t.channel.c.in_flight_count:8|g
p.topic.t.channel.c.deferred_count:9|g
p.topic.t.channel.c.requeue_count:10|c
p.topic.t.channel.c.timeout_count:11|c
p.topic.t.channel.c.clients:12|g
p.topic.t.channel.c.e2e_processing_latency_100:14|g
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestCountersSendTheirIncrease(t *testing.T) {
	var w lineWriter
	for _, push := range []struct{ total, want int64 }{{5, 5}, {8, 3}, {8, 0}} {
		got := string(w.next([]broker.TopicStats{{Name: "t", MessageCount: push.total}}))
		if !strings.HasPrefix(got, fmt.Sprintf("topic.t.message_count:%d|c\n", push.want)) {
			t.Errorf("at %d, want an increase of %d:\n%s", push.total, push.want, got)
		}
	}
}

func TestPackKeepsLinesWhole(t *testing.T) {
	got := fmt.Sprintf("%q", pack([]byte("a\nb\nc\ntoo long\nd\n"), 4))
	if want := `["a\nb\n" "c\n" "too long\n" "d\n"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARecreatedNameCountsAfresh(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	b, err := broker.Open(broker.Config{
		FS: faultfs.NewDisk(rand.New(rand.NewPCG(1, 1))).Start(), DataPath: "/", Log: slog.New(slog.DiscardHandler),
		SyncEvery: 2500, SyncTimeout: time.Second, MaxBytesPerFile: 1 << 20, MaxMemBytes: 1 << 20,
	})
	must(err)
	defer b.Close()

	var w lineWriter
	publishAndPush := func(count int) (*broker.Topic, *broker.Channel) {
		t.Helper()
		topic, err := b.Topic("t")
		must(err)
		channel, err := topic.Channel("c")
		must(err)
		batch := b.NewBatch()
		defer batch.Release()
		for range count {
			must(batch.Add([]byte("m"), 0))
		}
		must(topic.Publish(batch))
		got := string(w.next(b.Stats(broker.Filter{})))
		for _, key := range []string{"topic.t", "topic.t.channel.c"} {
			if want := fmt.Sprintf("%s.message_count:%d|c\n", key, count); !strings.Contains(got, want) {
				t.Errorf("want %sin\n%s", want, got)
			}
		}
		return topic, channel
	}
	topic, _ := publishAndPush(5)
	must(topic.Delete())
	_, channel := publishAndPush(8)
	must(channel.Delete())
	topic, _ = publishAndPush(9)
	must(topic.Delete())
	publishAndPush(2)
}

func TestMemoryLines(t *testing.T) {
	w := lineWriter{cfg: Config{Prefix: "p.", Memory: true}}
	got := regexp.MustCompile(`:\d+\|`).ReplaceAllString(string(w.next(nil)), ":N|")
	want := `p.mem.heap_objects:N|g
p.mem.heap_idle_bytes:N|g
p.mem.heap_in_use_bytes:N|g
p.mem.heap_released_bytes:N|g
p.mem.gc_pause_usec_100:N|g
p.mem.gc_pause_usec_99:N|g
p.mem.gc_pause_usec_95:N|g
p.mem.next_gc_bytes:N|g
p.mem.gc_runs:N|c
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
