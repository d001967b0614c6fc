package proc

import (
	"context"
	"time"
)

// The shortest pauses between two looks.
const (
	coarsePause = time.Millisecond      // for a question that costs the program work
	finePause   = 20 * time.Microsecond // for one that does not; the kernel adds about 50 µs
)

// Poll calls done until it reports true or an error, or ctx ends.
func Poll(ctx context.Context, done func() (bool, error)) error {
	return poll(ctx, coarsePause, done)
}

func poll(ctx context.Context, shortest time.Duration, done func() (bool, error)) error {
	for start := time.Now(); ctx.Err() == nil; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		pause := pollInterval(start, shortest)
		if pause < time.Millisecond {
			SleepUntil(time.Now().Add(pause))
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return context.Cause(ctx)
}

// pollInterval keeps both the error and the cost of polling near 1% of a wait.
func pollInterval(start time.Time, shortest time.Duration) time.Duration {
	return max(shortest, time.Since(start)/100)
}
