package main

import (
	"fmt"
	"time"

	"nsq/internal/cluster"
)

const (
	header = "" +
		"------rate------+----------------depth----------------+--------------metadata---------------\n" +
		"ingress  egress |   total     mem    disk inflt   def |     req     t-o         msgs clients\n"
	rowFormat     = "%7d %7d | %7d %7d %7d %5d %5d | %7d %7d %12d %7d\n"
	rowsPerHeader = 25
)

// A table turns successive samples of a channel into lines.
type table struct {
	last *cluster.Channel
	rows int
}

// add returns what to print for a sample. The first has no rates, so it gives only the header.
func (t *table) add(c *cluster.Channel, interval time.Duration) string {
	last := t.last
	t.last = c
	if last == nil {
		return header
	}

	in, out := rises(last, c)
	perSecond := func(n int64) int64 { return int64(float64(n) * float64(time.Second) / float64(interval)) }
	row := fmt.Sprintf(rowFormat, perSecond(in), perSecond(out),
		c.Depth, c.MemoryDepth, c.BackendDepth, c.InFlightCount, c.DeferredCount,
		c.RequeueCount, c.TimeoutCount, c.MessageCount, c.ClientCount)
	if t.rows++; t.rows%rowsPerHeader == 0 {
		return header + row
	}
	return row
}

// rises returns how many messages came in and were finished between two samples.
// It goes node by node, so that one that restarts, joins or leaves bends no rate.
func rises(before, after *cluster.Channel) (in, out int64) {
	was := make(map[string]*cluster.Channel)
	for _, part := range before.Nodes {
		was[part.Node] = part
	}
	for _, part := range after.Nodes {
		if old := was[part.Node]; old != nil && part.MessageCount >= old.MessageCount {
			in += part.MessageCount - old.MessageCount
			out += max(0, part.Finished()-old.Finished())
		}
	}
	return in, out
}
