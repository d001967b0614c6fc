package broker

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func (n *node) wantBacklog(topic string, depth, dropped int64) {
	n.t.Helper()
	if s := n.Stats(Filter{Topic: topic})[0]; s.Depth != depth || s.DroppedCount != dropped {
		n.t.Errorf("%s has depth %d and dropped %d, want %d and %d", topic, s.Depth, s.DroppedCount, depth, dropped)
	}
}

func TestTopicTTLDropsFromItsBacklog(t *testing.T) {
	for _, topic := range []string{"t", "t#ephemeral"} {
		synctest.Test(t, func(t *testing.T) {
			n := startNode(t)
			n.must(n.topic(topic).SetPolicy(&Policy{TTL: 10 * time.Second}))
			n.publish(topic, "old", "old too")
			time.Sleep(9 * time.Second)
			n.publish(topic, "young")
			n.wantBacklog(topic, 3, 0)
			time.Sleep(2 * time.Second)
			n.wantBacklog(topic, 1, 2)
			wantBodies(t, n.subscribe(topic, "c", 10).drain(), []string{"young"})
		})
	}
}

func TestTopicDropsTheOldestOfItsBacklog(t *testing.T) {
	for _, topic := range []string{"t", "t#ephemeral"} {
		n := startNode(t)
		n.publish(topic, "a", "b", "c")
		n.must(n.topic(topic).SetPolicy(&Policy{MaxDepth: 2, DropOldest: true}))
		n.wantBacklog(topic, 2, 1)
		n.publish(topic, "d")
		n.publish(topic, "e", "f", "g")
		n.wantBacklog(topic, 2, 5)
		if topic == "t" {
			n.stop()
			n.start()
		}
		wantBodies(t, n.subscribe(topic, "c", 10).drain(), []string{"f", "g"})
	}
}

func TestTopicRefusesAtItsDepth(t *testing.T) {
	n := startNode(t)
	n.must(n.topic("t").SetPolicy(&Policy{MaxDepth: 2}))
	n.publish("t", "a")
	if err := n.tryPublish("t", 0, "b", "c"); !errors.Is(err, ErrQueueFull) {
		t.Errorf("got %v", err)
	}
	n.publish("t", "d")
	wantBodies(t, n.subscribe("t", "c", 10).drain(), []string{"a", "d"})
}

func TestEphemeralChannelNeverRefuses(t *testing.T) {
	n := startNode(t)
	c := n.subscribe("t", "c#ephemeral", 10)
	n.must(n.channel("t", "c#ephemeral").SetPolicy(&Policy{MaxDepth: 2}))
	for _, body := range []string{"a", "b", "c"} {
		n.publish("t", body)
	}
	wantBodies(t, c.drain(), []string{"b", "c"})
	if s := n.stats("t", "c#ephemeral"); s.DroppedCount != 1 {
		t.Errorf("got %+v", s)
	}
}
