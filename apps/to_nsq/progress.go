package main

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const progressInterval = 200 * time.Millisecond

// showProgress keeps a count and its mean rate on the terminal's last line, if
// live. The function that it returns writes the final figures and ends the line.
func showProgress(terminal io.Writer, count func() int64, live bool) (end func()) {
	began := time.Now()
	show := func() {
		n := count()
		fmt.Fprintf(terminal, "\r%s published, %.0f/s    ", records(n), float64(n)/max(time.Since(began), time.Microsecond).Seconds())
	}
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for tick := time.Tick(progressInterval); live; {
			select {
			case <-tick:
				show()
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		ticking.Wait()
		show()
		fmt.Fprintln(terminal)
	}
}

func records(n int64) string {
	if n == 1 {
		return "1 record"
	}
	return fmt.Sprintf("%d records", n)
}
