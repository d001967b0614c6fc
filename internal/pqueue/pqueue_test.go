package pqueue

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestQueueAgainstAList(t *testing.T) {
	type entry struct {
		priority int64
		index    int
	}
	rapid.Check(t, func(t *rapid.T) {
		q := Queue[*entry]{Moved: func(e *entry, i int) { e.index = i }}
		var list []*entry
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				for _, priority := range rapid.SliceOf(rapid.Int64Range(0, 50)).Draw(t, "priorities") {
					list = append(list, &entry{priority: priority})
					q.Push(priority, list[len(list)-1])
				}
			},
			"remove": func(t *rapid.T) {
				if len(list) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(list)-1).Draw(t, "i")
				if got := q.Remove(list[i].index); got != list[i] {
					t.Fatalf("removed %v, want %v", got, list[i])
				}
				list = slices.Delete(list, i, i+1)
			},
			"": func(t *rapid.T) {
				lowest := int64(Never)
				for _, e := range list {
					lowest = min(lowest, e.priority)
				}
				if q.Len() != len(list) || q.Min() != lowest {
					t.Fatalf("%d values from %d, want %d from %d", q.Len(), q.Min(), len(list), lowest)
				}
			},
		})
	})
}

func TestDrainingSortsAndShrinks(t *testing.T) {
	var q Queue[int64]
	const n = 100_003
	for i := range int64(n) {
		q.Push(i*7919%n, i*7919%n)
	}
	for want := range int64(n) {
		if got := q.Pop(); got != want {
			t.Fatalf("popped %d, want %d", got, want)
		}
	}
	if cap(q.items) > 4096 {
		t.Errorf("an empty queue keeps room for %d", cap(q.items))
	}
}
