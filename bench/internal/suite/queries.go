package suite

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode"

	"nsq/bench/internal/load"
	"nsq/bench/internal/wire"
)

// A query is a GET, and the check of its reply.
type query struct {
	target string
	check  func(reply []byte) error
}

// holds checks that a reply has a text so many times at least.
func holds(text string, want int) func([]byte) error {
	return func(reply []byte) error {
		if got := bytes.Count(reply, []byte(text)); got < want {
			return fmt.Errorf("has %s %d times in place of %d", text, got, want)
		}
		return nil
	}
}

// lists checks that a reply, in any format, names each topic, and each of its
// channels after it.
func lists(topics, channels int) func([]byte) error {
	type place struct{ topic, channel string }
	return func(reply []byte) error {
		missing := map[place]bool{}
		isTopic := map[string]bool{}
		for t := range topics {
			topic := load.Topic(t)
			isTopic[topic], missing[place{topic, topic}] = true, true
			for c := range channels {
				missing[place{topic, load.Channel(c)}] = true
			}
		}
		var topic string
		for word := range strings.FieldsFuncSeq(string(reply), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if isTopic[word] {
				topic = word
			}
			delete(missing, place{topic, word})
		}
		if len(missing) > 0 {
			return fmt.Errorf("lacks %d of its %d topics and channels", len(missing), topics*(1+channels))
		}
		return nil
	}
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
		if err := q.check(reply); err != nil {
			return fmt.Errorf("%s %w", q.target, err)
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
		nsqd.Settle()
		var queries []query
		for _, target := range targets {
			queries = append(queries, query{target, lists(topics, perTopic)})
		}
		return nsqd.timeQueries(0, queries...)
	}
}
