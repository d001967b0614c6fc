package broker

import (
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestEphemeralChannelOnlyBorrowsABacklog(t *testing.T) {
	n := startNode(t, func(c *Config) { c.MemQueueSize = 5 })
	bodies := numbered("%d", 500)
	n.publish("t", bodies...)
	tail := n.subscribe("t", "tail#ephemeral", 10)
	tail.finish(tail.take()[:3]...)
	tail.Close()
	n.stop()
	n.start()
	wantBodies(t, n.subscribe("t", "c", 100).drain(), bodies[3:])
}

func TestEphemeralChannelDropsAndUsesNoDisk(t *testing.T) {
	for _, topic := range []string{"t", "t#ephemeral"} {
		n := startNode(t, func(c *Config) { c.MemQueueSize = 5 })
		c := n.subscribe(topic, "c#ephemeral", 100)
		bodies := numbered("%d", 8)
		n.publish(topic, bodies...)
		wantBodies(t, c.drain(), bodies[:5])
		if s := n.stats(topic, "c#ephemeral"); s.DroppedCount != 3 || n.NodeStats() != (NodeStats{}) {
			t.Errorf("%s: %+v, %+v", topic, s, n.NodeStats())
		}
		c.Close()
		if channels, exists := n.Names()[topic]; len(channels) > 0 || exists != (topic == "t") {
			t.Errorf("%s leaves %v", topic, n.Names())
		}
	}
}

func TestEphemeralMessagesStayWithinTheMemoryLimit(t *testing.T) {
	const limit = 1 << 20
	n := startNode(t, func(c *Config) { c.MaxMemBytes = limit })
	n.subscribe("t#ephemeral", "a#ephemeral", 0)
	n.subscribe("t#ephemeral", "b#ephemeral", 0)
	for range 30 {
		n.publish("t#ephemeral", strings.Repeat("x", 100<<10))
	}
	if s := n.stats("t#ephemeral", "b#ephemeral"); n.NodeStats().MemBytes > limit || s.Depth < 8 || s.Depth+s.DroppedCount != 30 {
		t.Errorf("%+v, %+v", n.NodeStats(), s)
	}
}

func TestPlainChannelOfAnEphemeralTopicOverflows(t *testing.T) {
	n := startNode(t, func(c *Config) { c.MemQueueSize = 5 })
	bodies := numbered("%d", 20)
	n.publish("t#ephemeral", bodies[:2]...)
	c := n.subscribe("t#ephemeral", "c", 100)
	for _, body := range bodies[2:] {
		n.publish("t#ephemeral", body)
		if (n.NodeStats().DiskBytes > 0) != (n.stats("t#ephemeral", "c").Depth > 5) {
			t.Fatalf("after %s: %+v", body, n.NodeStats())
		}
	}
	wantBodies(t, c.drain(), bodies)
	n.kill()
	n.start()
	if files := n.files(".tmp"); len(n.Names()) > 0 || len(files) > 0 {
		t.Errorf("a restart finds %v and %v", n.Names(), files)
	}
}

func TestEphemeralQueuesOfSizeZeroHoldAThousand(t *testing.T) {
	n := startNode(t, func(c *Config) { c.MemQueueSize = 0 })
	bodies := numbered("%d", 1003)
	c := n.subscribe("t", "c#ephemeral", 100)
	n.publish("t", bodies...)
	wantBodies(t, c.drain(), bodies[:1000])
	n.publish("t#ephemeral", bodies...)
	n.wantBacklog("t#ephemeral", 1000, 3)
}

func TestEphemeralTopicWithoutAChannelDropsAndCounts(t *testing.T) {
	n := startNode(t, func(c *Config) { c.MemQueueSize = 5 })
	bodies := numbered("%d", 8)
	n.publish("t#ephemeral", bodies[:7]...)
	n.publish("t#ephemeral", bodies[7])
	n.wantBacklog("t#ephemeral", 5, 3)
	if s := n.Stats(Filter{})[0]; s.MessageCount != 8 || s.MessageBytes != 8 || s.DiskBytes != 0 {
		t.Errorf("got %+v", s)
	}
	wantBodies(t, n.subscribe("t#ephemeral", "c#ephemeral", 100).drain(), bodies[:5])
}

func TestEphemeralNamesThatWereNeverUsedStay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		n.topic("bare#ephemeral")
		n.channel("t#ephemeral", "unused#ephemeral")
		n.subscribe("t#ephemeral", "used#ephemeral", 0).Close()
		time.Sleep(time.Minute)
		want := map[string][]string{"bare#ephemeral": nil, "t#ephemeral": {"unused#ephemeral"}}
		if got := n.Names(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v", got)
		}
	})
}
