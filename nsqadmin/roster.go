package nsqadmin

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"nsq/internal/cluster"
)

const (
	watchInterval = 30 * time.Second
	vanishedFor   = 24 * time.Hour // how long a node is missed
	maxVanished   = 1000
	heldFor       = 2 * watchInterval // how long a count of messages says anything
)

// A roster remembers the nodes that lookupds have listed. A lookupd forgets a
// node the moment it dies, just when someone should be told.
type roster struct {
	mu    sync.Mutex
	nodes map[string]*sighting // by name
}

type sighting struct {
	node     cluster.Node
	listed   time.Time
	measured time.Time // when draining was last told
	draining bool      // holds until the node says otherwise: a drain may take hours
	counted  time.Time // when held was
	held     *int64
}

// update takes the present members, and returns the nodes that have vanished,
// the latest first. One that was draining has merely left.
func (r *roster) update(members []cluster.Node, now time.Time) (vanished []sighting) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.nodes
	r.nodes = make(map[string]*sighting, len(known))
	for _, node := range members {
		name := node.Name()
		s := cmp.Or(known[name], r.nodes[name], new(sighting))
		if s.node, s.listed = node, now; now.Sub(s.counted) > heldFor {
			s.held = nil
		}
		r.nodes[name] = s
		delete(known, name)
	}
	for _, s := range known {
		if s.node.Listed() && !s.draining && now.Sub(s.listed) < vanishedFor {
			vanished = append(vanished, *s)
		}
	}
	slices.SortFunc(vanished, func(a, b sighting) int {
		return cmp.Or(b.listed.Compare(a.listed), cmp.Compare(a.node.Name(), b.node.Name()))
	})
	vanished = vanished[:min(len(vanished), maxVanished)]
	for _, s := range vanished {
		r.nodes[s.node.Name()] = &s
	}
	return vanished
}

// measured notes what a node said of itself when it was asked, unless something
// later is known. held is nil if not known.
func (r *roster) measured(name string, held *int64, draining bool, asked time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.nodes[name]
	if s == nil || asked.Before(s.measured) {
		return
	}
	s.draining, s.measured = draining, asked
	if held != nil {
		s.held, s.counted = held, asked
	}
}

// held returns how many messages a node last had, or nil.
func (r *roster) held(name string) *int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.nodes[name], new(sighting)).held
}

func (r *roster) forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.nodes, name)
}

// watchNodes keeps the roster current while no page is open.
func (s *Server) watchNodes(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchInterval):
		}
		// Failures are left for the next page to report.
		if sources, err := s.sources(ctx); err == nil {
			if members, err := s.cluster.Query(sources).Members(ctx); err == nil {
				s.roster.update(members, time.Now())
			}
		}
	}
}

func (s *Server) forgetNode(r *request) (any, error) {
	name, err := r.args.Require("node")
	if err != nil {
		return nil, err
	}
	s.roster.forget(name)
	return nil, nil
}
