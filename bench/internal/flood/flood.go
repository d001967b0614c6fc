// Package flood writes to or reads from running nsqd as fast as they allow for
// a set time. It is the work of bench_writer, bench_reader and cluster.
package flood

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"nsq/bench/internal/wire"
)

// A Result is how many messages moved between two times.
type Result struct {
	Messages   int64
	Start, End time.Time
}

// Add makes r cover other's messages and time too.
func (r *Result) Add(other Result) {
	if other.Messages == 0 {
		return
	}
	if r.Messages == 0 || other.Start.Before(r.Start) {
		r.Start = other.Start
	}
	if other.End.After(r.End) {
		r.End = other.End
	}
	r.Messages += other.Messages
}

// Line reports r for bodies of the given size.
func (r Result) Line(size int) string {
	elapsed := r.End.Sub(r.Start)
	var rate, micros float64
	if r.Messages > 0 && elapsed > 0 {
		rate = float64(r.Messages) / elapsed.Seconds()
		micros = 1e6 / rate
	}
	return fmt.Sprintf("duration: %s - %.3fmb/s - %.3fops/s - %.3fus/op",
		elapsed, rate*float64(size)/(1<<20), rate, micros)
}

// A Job is the work of one connection.
type Job interface {
	prepare(*wire.Conn) error
	// run works until it is done or the connection is closed.
	run(*wire.Conn) (Result, error)
}

// A Group is several connections to one nsqd that do the same job.
type Group struct {
	Addr        string
	Connections int
	Job         Job
	Result      Result // set by Run
}

// Run connects all groups, starts them together as the schedule says, and ends
// them all at the first error.
func Run(ctx context.Context, when Schedule, groups ...*Group) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	workers, ctx := errgroup.WithContext(ctx)

	var mu sync.Mutex // guards each group's Result
	var work []func() error
	for _, g := range groups {
		for range g.Connections {
			c, err := wire.Dial(ctx, g.Addr, wire.Options{})
			if err == nil {
				err = g.Job.prepare(c)
			}
			if err != nil {
				return err
			}
			work = append(work, func() error {
				var result Result
				err := c.IdleUntil(when.Start)
				if err == nil {
					result, err = g.Job.run(c)
				}
				mu.Lock()
				defer mu.Unlock()
				g.Result.Add(result)
				if ctx.Err() != nil {
					return nil // we closed the connection ourselves
				}
				return err
			})
		}
	}

	wait := time.Until(when.Start)
	if wait > 0 {
		log.Printf("sleeping until %s (%s)", when.Start, wait)
	} else if !when.Start.IsZero() {
		log.Printf("--deadline %s passed %s ago; starting now", when.Start, -wait)
	}
	end := time.Now().Add(max(wait, 0)).Add(when.RunFor)
	defer time.AfterFunc(time.Until(end), cancel).Stop()
	for _, w := range work {
		workers.Go(w)
	}
	return workers.Wait()
}
