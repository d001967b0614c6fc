package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nsqio/go-nsq"
	"golang.org/x/time/rate"

	"nsq/internal/tool/publish"
)

const (
	// maxChunks bounds the input that is held, and how far one destination
	// may be ahead of another.
	maxChunks = 8
	// stopTimeout is how long a signal leaves for the replies that are due.
	stopTimeout = 5 * time.Second
)

// A job sends one input to every destination.
type job struct {
	topic        string
	destinations []*destination
	limiter      *rate.Limiter // nil for no limit
	sent         int64         // records handed to each publisher
}

// A destination follows the progress of one nsqd.
type destination struct {
	addr      string
	publisher *publish.Publisher
	stop      context.CancelFunc
	published atomic.Int64
	advanced  chan struct{} // signals that published has risen
	ended     chan struct{} // closed when the publisher has stopped
	err       error         // may be read once ended is closed
}

func newJob(topic string, addrs []string, config *nsq.Config, perSecond int) *job {
	j := &job{topic: topic}
	for _, addr := range addrs {
		j.destinations = append(j.destinations, &destination{
			addr:      addr,
			publisher: publish.New(addr, config),
			advanced:  make(chan struct{}, 1),
			ended:     make(chan struct{}),
		})
	}
	if perSecond > 0 {
		j.limiter = rate.NewLimiter(rate.Limit(perSecond), perSecond)
		j.limiter.AllowN(time.Now(), perSecond-1) // nothing is saved up yet
	}
	return j
}

// run publishes until the input or ctx ends or a destination fails, and then
// waits for the replies that are due.
func (j *job) run(ctx context.Context, input *splitter) error {
	sending, stopSending := context.WithCancel(ctx)
	defer stopSending()
	for _, d := range j.destinations {
		var running context.Context
		running, d.stop = context.WithCancel(context.Background())
		go func() {
			d.publisher.Run(running)
			close(d.ended)
			stopSending()
		}()
	}

	err := j.feed(sending, input)

	patience, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopTimeout, giveUp) })()
	for _, d := range j.destinations {
		if d.await(patience, j.sent) || patience.Err() == nil {
			d.stop()
			<-d.ended
			if err == nil {
				err = d.err
			}
		}
	}
	if err != nil {
		return fmt.Errorf("%w; %s", err, j.summary())
	}
	return nil
}

// feed hands the input to the publishers. It returns an error only if the
// input cannot be read.
func (j *job) feed(ctx context.Context, input *splitter) error {
	var ring [maxChunks]struct {
		chunk
		end int64 // the count of published records that frees it
	}
	filled := make(chan error, 1)
	for i := 0; ; i++ {
		slot := &ring[i%maxChunks]
		for _, d := range j.destinations {
			if !d.await(ctx, slot.end) {
				return nil
			}
		}
		go func() { filled <- input.fill(&slot.chunk) }() // a read cannot be interrupted
		var err error
		select {
		case err = <-filled:
		case <-ctx.Done():
			return nil
		}
		for rest := slot.records; len(rest) > 0; {
			n := j.allow(ctx, len(rest))
			if ctx.Err() != nil {
				return nil
			}
			j.send(&slot.chunk, rest[:n])
			rest = rest[n:]
		}
		slot.end = j.sent
		if err == io.EOF {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot read record %d: %w", j.sent+1, err)
		}
	}
}

// allow waits until --rate lets some of n records go, and returns how many.
func (j *job) allow(ctx context.Context, n int) int {
	if j.limiter == nil {
		return n
	}
	n = min(n, max(1, int(j.limiter.Tokens())))
	if j.limiter.WaitN(ctx, n) != nil {
		return 0
	}
	return n
}

func (j *job) send(c *chunk, records [][]byte) {
	first := j.sent
	j.sent += int64(len(records))
	for _, d := range j.destinations {
		d.publisher.Publish(j.topic, records, func(n int, err error) {
			if err != nil {
				record := records[d.published.Load()-first]
				d.fail(c.offsetOf(record), err)
				return
			}
			d.published.Add(int64(n))
			select {
			case d.advanced <- struct{}{}:
			default:
			}
		})
	}
}

// fail stops the destination at its next record, which starts at offset.
func (d *destination) fail(offset int64, err error) {
	d.err = fmt.Errorf("record %d (input offset %d) failed at %s: %w", d.published.Load()+1, offset, d.addr, err)
	if errors.Is(err, publish.ErrUnanswered) {
		d.err = fmt.Errorf("%w, so it and some later records may have arrived", d.err)
	}
	d.stop()
}

// await reports whether n records get published before the destination or ctx ends.
func (d *destination) await(ctx context.Context, n int64) bool {
	for d.published.Load() < n {
		select {
		case <-d.advanced:
		case <-d.ended:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// published returns how many records every destination has.
func (j *job) published() int64 {
	least := int64(math.MaxInt64)
	for _, d := range j.destinations {
		least = min(least, d.published.Load())
	}
	return least
}

func (j *job) summary() string {
	if len(j.destinations) == 1 {
		return records(j.published()) + " published"
	}
	var counts []string
	for _, d := range j.destinations {
		counts = append(counts, fmt.Sprintf("%s published to %s", records(d.published.Load()), d.addr))
	}
	return strings.Join(counts, ", ")
}
