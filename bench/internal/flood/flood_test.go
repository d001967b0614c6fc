package flood

import (
	"testing"
	"time"
)

func TestResultsSumOverTheTimeThatMessagesMoved(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	var sum Result
	if got, want := sum.Line(200), "duration: 0s - 0.000mb/s - 0.000ops/s - 0.000us/op"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, r := range []Result{{Start: at(1)}, {1000, at(11), at(14)}, {3096, at(10), at(12)}} {
		sum.Add(r)
	}
	if got, want := sum.Line(2048), "duration: 4s - 2.000mb/s - 1024.000ops/s - 976.562us/op"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
