package suite

import (
	"cmp"

	"nsq/bench/internal/load"
)

// quickRestarts is how many a round has if one takes only milliseconds.
const quickRestarts = 5

func restartTopics(topics, perRound int) func(*trial) error {
	return func(t *trial) error {
		topics := t.scaled(topics)
		nsqd, err := t.startWithTopics(topics, 1)
		for i := 0; err == nil && i < perRound*t.Rounds; i++ {
			err = nsqd.timeRestart(census{topics: topics, channels: topics})
		}
		return err
	}
}

// restartStored times restarts of a node in use: it holds a backlog, and each
// stop follows fresh messages on a second topic. Those are taken after the
// start, so that every stop finds the same state.
func restartStored(bytes int64) func(*trial) error {
	const size = 16 << 10
	fresh := load.Flow{Messages: 1000, Batch: 200, FirstTopic: 1}
	return func(t *trial) error {
		s, err := workload{Flow: load.Flow{Messages: int(bytes / size), Size: size, Publishers: 2, Consumers: 2}}.fill(t)
		if err != nil {
			return err
		}
		nsqd := s.nsqd
		// An untimed stop saves whatever the filling left in memory.
		if err := cmp.Or(nsqd.create(2, 1), nsqd.restart()); err != nil {
			return err
		}
		for range quickRestarts * t.Rounds {
			if err := fresh.Publish(t.ctx, nsqd.target(), load.Untimed); err != nil {
				return err
			}
			if err := nsqd.timeRestart(census{topics: 2, channels: 2, unfinished: s.Messages + fresh.Messages}); err != nil {
				return err
			}
			from := nsqd.target()
			from.Options.Unbuffered = true // or the last would wait for the flush timer
			if err := fresh.Consume(t.ctx, from, load.Untimed); err != nil {
				return err
			}
		}
		s.to = nsqd.target()
		return s.drain(t, len(t.rows))
	}
}

// timeRestart records a stop and a start as rows 0 and 1. A start lasts until
// /ping answers.
func (d *daemon) timeRestart(want census) error {
	d.Settle()
	if err := d.t.meter(0, d.Process).time(1, d.stop); err != nil {
		return err
	}
	start := d.t.meter(1, nil)
	start.Start()
	if err := d.launch(); err != nil {
		return err
	}
	start.process = d.Process
	start.Stop(1)
	return d.expect(want)
}
