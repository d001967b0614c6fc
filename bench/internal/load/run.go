package load

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"nsq/bench/internal/payload"
	"nsq/bench/internal/wire"
)

// patience is how long a run may stand still, beyond the flow's own delay.
const patience = 30 * time.Second

// Publish publishes the flow's messages, and times them to the last OK.
func (f Flow) Publish(ctx context.Context, to Target, clock Clock) error {
	return newRun(f, to, clock).do(ctx, true, false)
}

// Consume takes what Publish left, and times the deliveries.
func (f Flow) Consume(ctx context.Context, to Target, clock Clock) error {
	return newRun(f, to, clock).do(ctx, false, true)
}

// Exchange publishes and consumes at once, and times the deliveries.
func (f Flow) Exchange(ctx context.Context, to Target, clock Clock) error {
	return newRun(f, to, clock).do(ctx, true, true)
}

// Latencies is Exchange for a flow with a Rate, one topic and one channel. It
// returns for each message the time from when its publish was due to its first
// receipt, so a server that stalls its publisher is charged for the wait. The
// last tenth is left out, having no later messages to push it along.
func (f Flow) Latencies(ctx context.Context, to Target, clock Clock) ([]time.Duration, error) {
	r := newRun(f, to, clock)
	r.latencies = make([]time.Duration, r.Messages)
	return r.latencies[:r.Messages-r.Messages/10], r.do(ctx, true, true)
}

// A Worker is the work of one open connection.
type Worker func() error

type run struct {
	Flow
	to       Target
	clock    Clock
	bodies   *payload.Bodies
	topics   []string
	patience time.Duration

	start     time.Time
	latencies []time.Duration
	tallies   []*payload.Tally   // one for each channel
	delivered context.CancelFunc // ends the consumers
	consumers []*wire.Conn       // the raw ones

	claimed  atomic.Int64 // batches that publishers have taken
	finished atomic.Int64
	timed    *progress
}

func newRun(f Flow, to Target, clock Clock) *run {
	r := &run{Flow: f.Complete(), to: to, clock: clock, bodies: f.Bodies(), patience: patience + f.Delay}
	r.timed = r.newProgress(r.stopClock)
	for i := range r.Topics {
		r.topics = append(r.topics, Topic(r.FirstTopic+i))
	}
	return r
}

func (r *run) do(ctx context.Context, publish, consume bool) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	var workers []Worker
	if consume {
		consumers, err := r.connectConsumers(ctx)
		if err != nil {
			return err
		}
		workers = consumers
	}
	for i := 0; publish && i < r.Publishers; i++ {
		w, err := r.connectPublisher(ctx, i)
		if err != nil {
			return err
		}
		workers = append(workers, w)
	}

	var watchdog, group sync.WaitGroup
	watchdog.Go(func() { fail(r.watch(ctx)) })
	r.clock.Start()
	r.start = time.Now()
	for _, w := range workers {
		group.Go(func() {
			if err := w(); err != nil {
				fail(err)
			}
		})
	}
	group.Wait()
	if !consume && ctx.Err() == nil {
		r.clock.Stop(r.Messages)
	}
	err := context.Cause(ctx)
	fail(nil)
	watchdog.Wait()
	if err != nil && !errors.Is(err, errStalled) {
		return err
	}
	return errors.Join(err, r.audit())
}

var errStalled = errors.New("nothing moved")

// watch returns when the run stands still, which is how a loss shows.
func (r *run) watch(ctx context.Context) error {
	for before := int64(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(r.patience):
		}
		now := r.claimed.Load() + r.finished.Load() + r.timed.done.Load()
		if now == before {
			return fmt.Errorf("%w for %s", errStalled, r.patience)
		}
		before = now
	}
}

func (r *run) audit() error {
	for i, tally := range r.tallies {
		if err := tally.Audit(); err != nil {
			return fmt.Errorf("%s/%s: %w", r.topics[i/r.Channels], Channel(i%r.Channels), err)
		}
	}
	return nil
}

// answered counts a consumer's FINs and REQs.
func (r *run) answered(finished, requeued int) {
	if r.TimeRequeues {
		r.timed.add(requeued)
	} else {
		r.timed.add(finished)
	}
	if int(r.finished.Add(int64(finished))) >= r.Messages*r.Channels {
		r.delivered()
	}
}

// stopClock ends the timing of deliveries. If REQs are what is timed, the clock
// runs on until nsqd has handled those that were sent.
func (r *run) stopClock(operations int) {
	if !r.TimeRequeues {
		r.clock.Stop(operations)
		return
	}
	var passed atomic.Int64
	for _, c := range r.consumers {
		// If the connection is broken, its reader reports that.
		c.Barrier(func() {
			if int(passed.Add(1)) == len(r.consumers) {
				r.clock.Stop(operations)
			}
		})
	}
}
