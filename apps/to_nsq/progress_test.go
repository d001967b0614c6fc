package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressShowsCountAndRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var terminal strings.Builder
		began := time.Now()
		end := showProgress(&terminal, func() int64 { return time.Since(began).Milliseconds() }, true)
		time.Sleep(250 * time.Millisecond)
		end()
		if want := "\r200 records published, 1000/s    \r250 records published, 1000/s    \n"; terminal.String() != want {
			t.Errorf("got %q, want %q", &terminal, want)
		}
	})
}
