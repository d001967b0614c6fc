package suite

import (
	"context"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"nsq/bench/internal/load"
	"nsq/bench/internal/report"
	"nsq/bench/internal/wire"
)

// Units of rows.
const (
	messagesPerSecond = "msg/s"
	requestsPerSecond = "req/s"
	milliseconds      = "ms"
	megabytes         = "MB"
)

func rate(name, title string, goal report.Goal) report.Row {
	return report.Row{Name: name, Title: title, Unit: messagesPerSecond, Goal: goal}
}

func duration(name, title string, goal report.Goal) report.Row {
	return report.Row{Name: name, Title: title, Unit: milliseconds, Goal: goal}
}

func measured(run func(*trial) error, rows ...report.Row) scenario {
	return scenario{rows: rows, run: run}
}

// A workload is a flow, and the nsqd that it goes through. Its methods backlog,
// exchange, latency and others are ways to run it.
type workload struct {
	load.Flow
	flags                      []string
	tls, snappy, deflate, auth bool
	unbuffered                 bool
	policy                     string // JSON, for every channel
}

func memQueue(size int) []string { return []string{"--mem-queue-size=" + strconv.Itoa(size)} }

// A stage is a workload that is ready to run, with its flow scaled.
type stage struct {
	load.Flow
	nsqd *daemon
	to   load.Target
}

func (w workload) prepare(t *trial) (*stage, error) {
	w.Messages = t.scaled(w.Messages)
	s := &stage{Flow: w.Complete()}

	flags, opts := slices.Clone(w.flags), wire.Options{Snappy: w.snappy, Deflate: w.deflate, Unbuffered: w.unbuffered}
	if w.auth {
		flags, opts.Secret = append(flags, t.authServer()), secret
	}
	if w.tls {
		tlsFlags, config, err := t.certificate()
		if err != nil {
			return nil, err
		}
		flags, opts.TLS = append(flags, tlsFlags...), config
	}

	var err error
	if s.nsqd, err = t.startNSQD(flags...); err != nil {
		return nil, err
	}
	if err := w.createChannels(s); err != nil {
		return nil, err
	}
	s.to = s.nsqd.target()
	s.to.Options = opts
	if w.tls {
		s.to.HTTP, err = s.nsqd.Listener(t.ctx, "HTTPS")
	}
	return s, err
}

func (w workload) createChannels(s *stage) error {
	if err := s.nsqd.create(s.Topics, s.Channels); err != nil {
		return err
	}
	for i := 0; w.policy != "" && i < s.Topics*s.Channels; i++ {
		target := "/channel/policy?" + channelQuery(i/s.Channels, i%s.Channels)
		if _, err := s.nsqd.control.Do("PUT", target, []byte(w.policy)); err != nil {
			return err
		}
	}
	// NSQ 1.3 can take 5 s to notice a delay on a new channel. That is no part
	// of a rate, and it does not happen to channels that exist at start.
	if s.Delay > 0 {
		if err := s.nsqd.restart(); err != nil {
			return err
		}
	}
	if s.Topics*s.Channels > 10 {
		s.nsqd.Settle()
	}
	return nil
}

// backlog publishes everything and then consumes it, timing the two as rows 0
// and 1.
func (w workload) backlog(t *trial) error {
	s, err := w.prepare(t)
	if err != nil {
		return err
	}
	if err := s.Publish(t.ctx, s.to, s.nsqd.meter(0)); err != nil {
		return err
	}
	if err := s.nsqd.settleBacklog(); err != nil {
		return err
	}
	return s.drain(t, 1)
}

// drain consumes what was published, and times that as a row.
func (s *stage) drain(t *trial, row int) error {
	if row >= len(t.rows) {
		s.Client = load.RawTCP
	}
	if err := s.Consume(t.ctx, s.to, s.nsqd.meter(row)); err != nil {
		return err
	}
	return s.nsqd.awaitDrained(nil)
}

// consume publishes everything the quick way, and times consuming it.
func (w workload) consume(t *trial) error {
	s, err := w.fill(t)
	if err != nil {
		return err
	}
	return s.drain(t, 0)
}

// fill prepares the workload and publishes all of it, off the clock.
func (w workload) fill(t *trial) (*stage, error) {
	s, err := w.prepare(t)
	if err != nil {
		return nil, err
	}
	filler := s.Flow
	filler.Client, filler.Batch = load.RawTCP, max(1, min(200, (1<<20)/s.Size))
	if err := filler.Publish(t.ctx, s.to, load.Untimed); err != nil {
		return nil, err
	}
	return s, s.nsqd.settleBacklog()
}

// exchange publishes and consumes at once, and times the deliveries.
func (w workload) exchange(t *trial) error {
	s, err := w.prepare(t)
	if err != nil {
		return err
	}
	if err := s.Exchange(t.ctx, s.to, s.nsqd.meter(0)); err != nil {
		return err
	}
	return s.nsqd.awaitDrained(nil)
}

// latency runs a flow with a Rate while /stats is polled, and records a row for
// each quantile.
func (w workload) latency(quantiles ...float64) func(*trial) error {
	return func(t *trial) error {
		s, err := w.prepare(t)
		if err != nil {
			return err
		}
		var cost report.Sample
		m := s.nsqd.meter(slices.IndexFunc(t.rows, t.wants)) // the row names the profile
		m.deliver = func(sample report.Sample, _ time.Duration, _ int) { cost = sample }

		ctx, stopPolling := context.WithCancel(t.ctx)
		var poller errgroup.Group
		poller.Go(func() error { return s.nsqd.pollStats(ctx) })
		latencies, err := s.Latencies(t.ctx, s.to, m)
		stopPolling()
		if pollErr := poller.Wait(); err == nil {
			err = pollErr
		}
		if err != nil {
			return err
		}

		slices.Sort(latencies)
		for row, q := range quantiles {
			cost.Value = 1000 * latencies[int(q*float64(len(latencies)))].Seconds()
			t.record(row, cost)
		}
		return s.nsqd.awaitDrained(nil)
	}
}

func (d *daemon) pollStats(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(100 * time.Millisecond):
		}
		if _, err := d.control.Do("GET", "/stats?format=json", nil); err != nil {
			return err
		}
	}
}
