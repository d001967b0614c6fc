package suite

import (
	"fmt"
	"time"

	"nsq/bench/internal/proc"
)

// A census is what an nsqd holds.
type census struct {
	topics, channels int
	unfinished       int
	inTopics         int // the part of unfinished that no channel has yet
	deferred         int // the part that waits out a delay
}

func (d *daemon) census() (census, error) {
	var stats struct {
		Topics []struct {
			Depth    int
			Channels []struct {
				Depth    int
				InFlight int `json:"in_flight_count"`
				Deferred int `json:"deferred_count"`
			}
		}
	}
	err := d.getJSON("/stats?format=json&include_clients=false&include_mem=false", &stats)
	c := census{topics: len(stats.Topics)}
	for _, topic := range stats.Topics {
		c.channels += len(topic.Channels)
		c.unfinished += topic.Depth
		c.inTopics += topic.Depth
		for _, channel := range topic.Channels {
			c.unfinished += channel.Depth + channel.InFlight + channel.Deferred
			c.deferred += channel.Deferred
		}
	}
	return c, err
}

// awaitDrained waits until nsqd holds no unfinished message. It fails if their
// number stands still, or if the consumer, which may be nil, exits.
func (d *daemon) awaitDrained(consumer *proc.Process) error {
	const patience = 40 * time.Second
	last, changed := 0, time.Now()
	return proc.Poll(d.t.ctx, func() (bool, error) {
		c, err := d.census()
		switch {
		case err != nil || c.unfinished == 0:
			return true, err
		case c.unfinished != last:
			last, changed = c.unfinished, time.Now()
		case time.Since(changed) > patience:
			return false, fmt.Errorf("nsqd still holds %d unfinished messages", last)
		}
		if consumer != nil {
			return false, consumer.Alive()
		}
		return false, nil
	})
}

func (d *daemon) expect(want census) error {
	got, err := d.census()
	if err == nil && got != want {
		return fmt.Errorf("nsqd holds %+v, and should hold %+v", got, want)
	}
	return err
}
