package tcp

import (
	"testing"
	"time"
)

func TestPacerAllowsABurstAndThenSpacesUpToTheLimit(t *testing.T) {
	p := pacer{spacing: 10, burst: 20}
	for _, now := range []time.Duration{1000, 2000} {
		for i, want := range []time.Duration{0, 0, 0, 10, 20, 25, 25} {
			if got := p.book(now, 25); got != want {
				t.Errorf("event %d at %d waits %d, want %d", i, now, got, want)
			}
		}
	}
}
