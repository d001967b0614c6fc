package relay

import (
	"slices"
	"testing"
	"time"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// picks counts where n messages go, at a time after start.
func picks(p *pool, at time.Duration, n int) []int {
	counts := make([]int, len(p.hosts))
	for range n {
		counts[p.pick(start.Add(at))]++
	}
	return counts
}

func wantPicks(t *testing.T, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("picks %v, want %v", got, want)
	}
}

func TestRoundRobinIgnoresFailures(t *testing.T) {
	for _, mode := range []string{RoundRobin, "other"} {
		p := &pool{mode: mode, hosts: make([]host, 3)}
		p.hosts[1].fail(start)
		wantPicks(t, picks(p, 0, 6), 2, 2, 2)
	}
}

func TestFailedHostRestsLongerEachTime(t *testing.T) {
	p := &pool{mode: HostPool, hosts: make([]host, 2)}
	var at time.Duration
	for _, rest := range []time.Duration{30, 60, 120, 240, 480, 900, 900} {
		p.hosts[0].fail(start.Add(at))
		p.hosts[0].fail(start.Add(at)) // of a message that was already on its way
		at += rest * time.Second
		wantPicks(t, picks(p, at-1, 10), 0, 10)
		wantPicks(t, picks(p, at, 10), 1, 9)
	}
	p.hosts[0].succeed(start.Add(at), time.Millisecond)
	wantPicks(t, picks(p, at, 10), 5, 5)
}

func TestAllAreEligibleWhenAllHaveFailed(t *testing.T) {
	for _, mode := range []string{HostPool, EpsilonGreedy} {
		p := &pool{mode: mode, hosts: make([]host, 2)}
		p.hosts[0].fail(start)
		p.hosts[1].fail(start)
		wantPicks(t, picks(p, 0, 10), 5, 5)
	}
}

func TestEpsilonGreedyFavoursTheRecentlyFast(t *testing.T) {
	p := &pool{mode: EpsilonGreedy, hosts: make([]host, 3)}
	p.hosts[0].succeed(start, 9*time.Millisecond)
	p.hosts[1].succeed(start, time.Millisecond)
	p.hosts[2].fail(start)
	// The slow host's expected 1,200 is twelve standard deviations from each bound.
	if got := picks(p, 0, 10_000); got[0] < 800 || got[0] > 1600 || got[2] != 0 {
		t.Errorf("picks %v, want about 1200, 8800 and 0", got)
	}
	if speed := p.hosts[1].speed(start.Add(speedMinutes * time.Minute)); speed != 0 {
		t.Errorf("an old speed of %v is remembered", speed)
	}
}

func TestStatusLine(t *testing.T) {
	s := status{name: "aggregate", every: 100}
	var lines []string
	for ms := 99; ms > 0; ms-- {
		lines = s.add(lines, 1, time.Duration(ms)*time.Millisecond)
	}
	lines = s.add(lines, 150, 100*time.Millisecond)
	want := []string{
		"[aggregate]: finished 100 - 99th: 99.00ms - 95th: 95.00ms - avg: 50.50ms",
		"[aggregate]: finished 100 - 99th: 100.00ms - 95th: 100.00ms - avg: 100.00ms",
	}
	if !slices.Equal(lines, want) {
		t.Errorf("got %q, want %q", lines, want)
	}
	if lines := new(status).add(nil, 1000, time.Second); lines != nil {
		t.Errorf("got %q with the lines turned off", lines)
	}
}
