package suite

import (
	"bytes"
	"fmt"
	"time"

	"nsq/bench/internal/load"
	"nsq/bench/internal/wire"
)

// A query is a GET, and text that its reply must hold so many times at least.
type query struct {
	target, want string
	count        int
}

// timeQueries repeats each query for a moment on one connection, and records
// them as rows from first on.
func (d *daemon) timeQueries(first int, queries ...query) error {
	const span, fewest = 250 * time.Millisecond, 2
	for i, q := range queries {
		reply, err := d.control.Do("GET", q.target, nil)
		if err != nil {
			return err
		}
		if got := bytes.Count(reply, []byte(q.want)); got < q.count {
			return fmt.Errorf("%s has %s %d times in place of %d", q.target, q.want, got, q.count)
		}

		m, n := d.meter(first+i), 0
		for m.Start(); n < fewest || time.Since(m.start) < span; n++ {
			if _, err := d.control.Do("GET", q.target, nil); err != nil {
				return err
			}
		}
		m.Stop(n)
	}
	return nil
}

// figures times routes of an nsqd with five channels on each topic, and a
// subscriber on every fifth channel.
func figures(channels int, targets ...string) func(*trial) error {
	const perTopic = 5
	return func(t *trial) error {
		topics := t.scaled(channels / perTopic)
		nsqd, err := t.startWithTopics(topics, perTopic)
		if err != nil {
			return err
		}
		for topic := range topics {
			c, err := wire.Dial(t.ctx, nsqd.tcpAddr, wire.Options{})
			if err != nil {
				return err
			}
			if err := c.Subscribe(load.Topic(topic), load.Channel(0)); err != nil {
				return err
			}
		}
		nsqd.settle()
		var queries []query
		for _, target := range targets {
			queries = append(queries, query{target, load.Channel(perTopic - 1), topics})
		}
		return nsqd.timeQueries(0, queries...)
	}
}
