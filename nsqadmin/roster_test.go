package nsqadmin

import (
	"testing"
	"time"

	"nsq/internal/cluster"
)

func TestVanishedNodeIsMissedForADay(t *testing.T) {
	var r roster
	node := cluster.Node{BroadcastAddress: "a", HTTPPort: 1}
	start := time.Now()
	r.update([]cluster.Node{node}, start)
	r.measured(node.Name(), new(int64(7)), true, start)

	seen := start.Add(time.Hour)
	r.update([]cluster.Node{node}, seen)
	vanished := r.update(nil, seen.Add(vanishedFor-time.Second))
	if len(vanished) != 1 || vanished[0].held != nil || !vanished[0].listed.Equal(seen) {
		t.Errorf("got %+v, want the node without its hour-old figures", vanished)
	}
	if vanished := r.update(nil, seen.Add(vanishedFor)); len(vanished)+len(r.nodes) > 0 {
		t.Errorf("after a day, got %+v and remember %v", vanished, r.nodes)
	}
}

func TestRosterIsBounded(t *testing.T) {
	var r roster
	nodes := make([]cluster.Node, 2*maxVanished)
	for i := range nodes {
		nodes[i] = cluster.Node{BroadcastAddress: "a", HTTPPort: i + 1}
	}
	r.update(nodes, time.Now())
	if r.update(nil, time.Now()); len(r.nodes) != maxVanished {
		t.Errorf("remember %d nodes, want %d", len(r.nodes), maxVanished)
	}
}
