package main

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJob("t", nil, nil, 100)
		began := time.Now()
		for left := 301; left > 0; {
			left -= j.allow(t.Context(), left)
		}
		if took := time.Since(began).Round(time.Millisecond); took != 3*time.Second {
			t.Errorf("301 records at 100/s took %v, want the first at once and the last after 3s", took)
		}
		time.Sleep(time.Minute)
		if n := j.allow(t.Context(), 1000); n != 100 {
			t.Errorf("%d records were saved up, want one second's worth", n)
		}
	})
}
