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
	r.measured(node.Name(), new(int64(7)), false, start)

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

func TestLatestWordOnDrainingDecidesWhetherANodeIsMissed(t *testing.T) {
	type word struct {
		asked    time.Duration
		draining bool
	}
	for name, tc := range map[string]struct {
		words  []word // in the order of their arrival
		left   time.Duration
		missed bool
	}{
		"long drain":              {[]word{{0, true}}, time.Hour, false},
		"drain called off":        {[]word{{0, true}, {time.Second, false}}, time.Hour, true},
		"stale word of no drain":  {[]word{{time.Second, true}, {0, false}}, time.Second, false},
		"stale word of the drain": {[]word{{time.Second, false}, {0, true}}, time.Second, true},
	} {
		var r roster
		members, start := []cluster.Node{{BroadcastAddress: "a", HTTPPort: 1}}, time.Now()
		r.update(members, start)
		for _, w := range tc.words {
			r.measured(members[0].Name(), nil, w.draining, start.Add(w.asked))
		}
		r.update(members, start.Add(tc.left))
		if missed := len(r.update(nil, start.Add(tc.left))) > 0; missed != tc.missed {
			t.Errorf("%s: missed is %t", name, missed)
		}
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
