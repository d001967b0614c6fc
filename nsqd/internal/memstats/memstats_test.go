package memstats

import (
	"testing"
	"time"
)

func TestPausePercentiles(t *testing.T) {
	var m Memory
	for i := range 200 {
		m.pauses = append(m.pauses, time.Duration(i+1)*time.Microsecond)
	}
	if got := [...]int64{m.pauseMicroseconds(100), m.pauseMicroseconds(99), m.pauseMicroseconds(95)}; got != [...]int64{200, 198, 190} {
		t.Errorf("got %v", got)
	}
}
