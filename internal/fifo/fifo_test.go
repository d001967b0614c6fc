package fifo

import (
	"slices"
	"testing"
)

func TestRotationKeepsOrderAndAllocatesNothing(t *testing.T) {
	var l List[int]
	for i := range 5 {
		l.Push(i)
	}
	rotate := func() {
		for range 100 {
			l.Push(l.Pop())
		}
	}
	if allocs := testing.AllocsPerRun(10, rotate); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
	l.Push(l.Pop())
	if l.Remove(1); !slices.Equal(l.Items(), []int{1, 3, 4, 0}) {
		t.Errorf("got %v", l.Items())
	}
}
