package ranges

import (
	"math/rand/v2"
	"testing"
)

func TestMapAgainstAnArray(t *testing.T) {
	const size = 3000 // enough for many chunks
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 0))
		var m Map[int]
		var want [size]int // 0: absent
		for step := range 4000 {
			lo := r.Uint64N(size)
			hi := min(lo+r.Uint64N([]uint64{3, 3, 3, 3, 3, 3, 6, 4 + 40*seed}[r.IntN(8)]), size)
			var present uint64
			for _, v := range want[lo:hi] {
				present += uint64(min(v, 1))
			}
			if got := m.Count(lo, hi); got != present {
				t.Fatalf("seed %d: Count(%d, %d) = %d, want %d", seed, lo, hi, got, present)
			}
			value := r.IntN(4)
			if step > 3000 || value == 0 {
				value = 0
				if got := m.Delete(lo, hi); got != present {
					t.Fatalf("seed %d: Delete(%d, %d) = %d, want %d", seed, lo, hi, got, present)
				}
			} else {
				m.Put(lo, hi, value)
			}
			for n := lo; n < hi; n++ {
				want[n] = value
			}
			if step%100 != 99 {
				continue
			}
			var got [size]int
			var last Span[int]
			var total, gaps uint64
			for s := range m.All() {
				if s.Lo == last.Hi && s.Value == last.Value {
					t.Fatalf("seed %d: %v and %v are not joined", seed, last, s)
				}
				for n := s.Lo; n < s.Hi; n++ {
					got[n] = s.Value
				}
				last, total = s, total+s.Len()
			}
			for gap := range m.Gaps(0, size) {
				gaps += gap.Len() - m.Count(gap.Lo, gap.Hi)
			}
			if got != want || m.Len() != total || m.Count(0, End) != total || gaps != size-total {
				t.Fatalf("seed %d: the map differs after step %d", seed, step)
			}
		}
	}
}

func TestACursorAllocatesNothing(t *testing.T) {
	var s Set
	var n uint64
	if allocs := testing.AllocsPerRun(100, func() {
		s.Add(n, n+10)
		s.Delete(n+3, n+5)
		s.Delete(n, n+10)
		n += 10
	}); allocs != 0 || s.Min() != End {
		t.Errorf("%v allocations, lowest number %d", allocs, s.Min())
	}
}
