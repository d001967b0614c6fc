package proc

import (
	"syscall"
	"time"
)

// SleepUntil asks the kernel itself. The runtime's timers wake up to a
// millisecond late, which is more than the latencies that we measure.
func SleepUntil(t time.Time) {
	for wait := time.Until(t); wait > 0; wait = time.Until(t) {
		span := syscall.NsecToTimespec(int64(wait))
		syscall.Nanosleep(&span, nil) // if a signal cuts it short, the loop goes on
	}
}
