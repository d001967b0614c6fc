package suite

import "nsq/bench/internal/load"

func restartTopics(topics int) func(*trial) error {
	return func(t *trial) error {
		topics := t.scaled(topics)
		nsqd, err := t.startWithTopics(topics, 1)
		if err != nil {
			return err
		}
		return nsqd.timeRestarts(census{topics: topics, channels: topics})
	}
}

func restartStored(bytes int64) func(*trial) error {
	const size = 16 << 10
	return func(t *trial) error {
		s, err := workload{Flow: load.Flow{Messages: int(bytes / size), Size: size, Publishers: 2, Consumers: 2}}.fill(t)
		if err != nil {
			return err
		}
		if err := s.nsqd.timeRestarts(census{topics: 1, channels: 1, unfinished: s.Messages}); err != nil {
			return err
		}
		s.to = s.nsqd.target()
		return s.drain(t, len(t.rows))
	}
}

// timeRestarts records a stop and a start for each round, as rows 0 and 1. A
// start lasts until /ping answers.
func (d *daemon) timeRestarts(want census) error {
	for range d.t.Rounds {
		d.settle()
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

		d.settle()
		if err := d.expect(want); err != nil {
			return err
		}
	}
	return nil
}
