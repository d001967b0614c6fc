package state

import (
	"slices"
	"testing"

	"nsq/internal/protocol"
	"nsq/internal/ranges"
)

func newLoader() *loader {
	return &loader{state: &State{entries: map[uint64]Entry{}}, progress: map[uint64]*Progress{}, seen: map[string]bool{}}
}

// FuzzJournal checks that whatever an entry says can be said again.
func FuzzJournal(f *testing.F) {
	var u Update
	u.Mark(7, 40, 50, Waiting(3).Until(1_800_000_000_000))
	u.Mark(7, 5, 6, Dead(5))
	u.Finish(7, 10, 42)
	f.Add(u.entry[1:])
	f.Fuzz(func(t *testing.T, steps []byte) {
		first, second := newLoader(), newLoader()
		if len(steps) > 1000 || !first.load(append([]byte{tagProgress}, steps...)) {
			return
		}
		for id, p := range first.progress {
			var again Update
			again.Finish(id, 0, 0)
			for s := range p.Finished.All() {
				again.Finish(id, s.Lo, s.Hi)
			}
			for s := range p.Marks.All() {
				again.Mark(id, s.Lo, s.Hi, s.Value)
			}
			if !second.load(again.entry) || !same(&p.Marks, &second.progress[id].Marks) || !same(&p.Finished.Map, &second.progress[id].Finished.Map) {
				t.Errorf("%x was said again as %x", steps, again.entry)
			}
		}
	})
}

func same[V comparable](a, b *ranges.Map[V]) bool {
	return slices.Equal(slices.Collect(a.All()), slices.Collect(b.All()))
}

// FuzzCatalog checks that a change is taken whole or not at all, and brings no
// name that could not have been created.
func FuzzCatalog(f *testing.F) {
	f.Add(`[{"id":1,"rev":2,"name":"t","floor":9},{"id":2,"rev":2,"topic":1,"name":"c","policy":{"ttl":5}}]`)
	f.Add(`[{"id":1,"rev":2,"name":"t"},{"id":2,"rev":2,"name":"no/good"}]`)
	f.Add(`[{"id":0,"rev":1,"ceiling":77,"clean":true}]`)
	f.Fuzz(func(t *testing.T, change string) {
		l := newLoader()
		ok := l.load(append([]byte{tagCatalog}, change...))
		for _, e := range l.state.Entries() {
			if !ok || e.ID != NodeID && !e.Deleted && !protocol.ValidName(e.Name) {
				t.Errorf("took %+v from %s", e, change)
			}
		}
	})
}

func TestMarkKeepsItsParts(t *testing.T) {
	if m := Dead(65535).Until(1_800_000_000_000); !m.IsDead() || m.Deliveries() != 65535 || m.Due() != 1_800_000_000_000 || m.Until(0) != Dead(65535) {
		t.Errorf("got %x", m)
	}
}
