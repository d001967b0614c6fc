package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"nsq/bench/internal/load"
	"nsq/bench/internal/proc"
	"nsq/bench/internal/report"
)

// deferred sends every message by DPUB, with a delay that outlasts the sending.
// The memory queue holds them all, since NSQ 1.3 drops the delay of one that
// overflows it.
func (c Config) deferred(messages int) workload {
	return workload{
		Flow:  load.Flow{Messages: messages, Publishers: 2, Pipeline: 256, Deferred: 1, Delay: c.outlast(messages, 10*time.Microsecond)},
		flags: memQueue(int(float64(messages)*c.Scale) + 1),
	}
}

// requeued puts every message off once, for longer than that takes if a REQ
// costs no more than each.
func (c Config) requeued(messages int, each time.Duration) workload {
	return batches(messages, memQueue(int(float64(messages)*c.Scale)+1)...).with(func(w *workload) {
		w.Requeued, w.TimeRequeues, w.Delay = 1, true, c.outlast(messages, each)
	})
}

func (c Config) outlast(messages int, each time.Duration) time.Duration {
	return (time.Second + time.Duration(c.Scale*float64(messages))*each).Truncate(time.Millisecond)
}

var errCounted = errors.New("the pending messages are counted")

// delayed times the DPUBs or REQs of a workload, and fails unless their messages
// are then all pending. Only the first round waits out the delay to take and
// check them: that is idle time, and would be most of each round.
func (w workload) delayed(t *trial) error {
	prepare, timed := w.prepare, load.Flow.Publish
	if w.TimeRequeues {
		prepare, timed = w.fill, load.Flow.Consume
	}
	s, err := prepare(t)
	if err != nil {
		return err
	}

	ctx, end := context.WithCancelCause(t.ctx)
	defer end(nil)
	firstRound := len(t.side.samples[0]) == 0
	m := s.nsqd.meter(0)
	record := m.deliver
	m.deliver = func(sample report.Sample, elapsed time.Duration, operations int) {
		record(sample, elapsed, operations)
		if err := s.nsqd.awaitDeferred(operations, m.start, s.Delay); err != nil {
			end(err)
		} else if !firstRound {
			end(errCounted)
		}
	}
	if err := cmp.Or(timed(s.Flow, ctx, s.to, m), context.Cause(ctx)); errors.Is(err, errCounted) {
		return nil
	} else if err != nil {
		return err
	}

	if w.TimeRequeues {
		err = s.nsqd.awaitDrained(nil)
	} else {
		err = s.drain(t, len(t.rows))
	}
	if took := time.Since(m.start); err == nil && took < s.Delay {
		return fmt.Errorf("messages with a delay of %s all came within %s", s.Delay, took)
	}
	return err
}

// awaitDeferred fails unless nsqd counts so many deferred messages before the
// first of them is due. NSQ 1.3 counts one only when its channel has it.
func (d *daemon) awaitDeferred(want int, start time.Time, delay time.Duration) error {
	return proc.Poll(d.t.ctx, func() (bool, error) {
		c, err := d.census()
		if took := time.Since(start); err == nil && took >= delay {
			err = fmt.Errorf("%d of %d messages are deferred after %s, which outlasts their delay of %s", c.deferred, want, took, delay)
		}
		return c.deferred >= want, err
	})
}
