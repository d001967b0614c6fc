package relay

import (
	"fmt"
	"slices"
	"time"
)

// A status sums up each group of so many messages in a line.
type status struct {
	name  string
	every int
	times []time.Duration
}

// add notes n messages that each took so long, and appends the lines now due.
func (s *status) add(lines []string, n int, took time.Duration) []string {
	if s.every <= 0 {
		return lines
	}
	for range n {
		if s.times = append(s.times, took); len(s.times) == s.every {
			lines = append(lines, s.line())
			s.times = s.times[:0]
		}
	}
	return lines
}

func (s *status) line() string {
	slices.Sort(s.times)
	var sum time.Duration
	for _, took := range s.times {
		sum += took
	}
	n := len(s.times)
	percentile := func(p int) float64 { return milliseconds(s.times[(n*p+99)/100-1]) }
	return fmt.Sprintf("[%s]: finished %d - 99th: %.2fms - 95th: %.2fms - avg: %.2fms",
		s.name, n, percentile(99), percentile(95), milliseconds(sum)/float64(n))
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
