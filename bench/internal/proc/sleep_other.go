//go:build !linux

package proc

import "time"

// SleepUntil is as precise as the runtime's timers.
func SleepUntil(t time.Time) { time.Sleep(time.Until(t)) }
