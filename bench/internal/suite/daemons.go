package suite

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"nsq/bench/internal/load"
	"nsq/bench/internal/report"
	"nsq/bench/internal/wire"
)

// daemons times what operators wait for: figures, restarts and discovery.
func daemons(Config) []scenario {
	var all []scenario
	const statsJSON = "/stats?format=json"
	for _, channels := range []int{50, 5000} {
		name, with := fmt.Sprint("-", channels), fmt.Sprintf(" with %d channels", channels)
		all = append(all,
			measured(figures(channels, statsJSON, "/stats"),
				duration("stats-json"+name, "`/stats?format=json`"+with, ahead),
				duration("stats-text"+name, "`/stats`"+with, ahead)),
			measured(figures(channels, "/metrics"), duration("metrics"+name, "`/metrics`"+with, ahead)).
				against(&control{name: report.NSQ13 + "'s `/stats?format=json`, since it has no `/metrics`", run: figures(channels, statsJSON)}))
	}

	restartRows := func(name, with string) []report.Row {
		return []report.Row{duration("stop-"+name, "A clean stop with "+with, ahead), duration("start-"+name, "A start with "+with, ahead)}
	}
	all = append(all,
		scenario{run: restartTopics(5), rows: restartRows("5", "5 topics"), once: true},
		scenario{run: restartTopics(5000), rows: restartRows("5000", "5,000 topics"), once: true},
		scenario{run: restartStored(10e6), rows: restartRows("10MB", "10 MB stored"), once: true},
		scenario{run: restartStored(10e9), rows: restartRows("10GB", "10 GB stored"), once: true})
	return append(all, lookupd(5, 100), lookupd(500, 10_000), admin(3), admin(50))
}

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

// startWithTopics starts an nsqd that has so many topics and channels. They are
// handed over in NSQ 1.3's nsqd.dat, because it rewrites that whole file for
// each one that is created.
func (t *trial) startWithTopics(topics, channels int, args ...string) (*daemon, error) {
	type named struct {
		Name     string  `json:"name"`
		Channels []named `json:"channels,omitempty"`
	}
	list := make([]named, topics)
	for i := range list {
		list[i].Name = load.Topic(i)
		for c := range channels {
			list[i].Channels = append(list[i].Channels, named{Name: load.Channel(c)})
		}
	}
	metadata, err := json.Marshal(map[string]any{"topics": list, "version": "1.3.0"})
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(t.dir, "data-")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "nsqd.dat"), metadata, 0o600); err != nil {
		return nil, err
	}
	nsqd, err := t.startDaemon("nsqd", append(args, "--data-path="+dir)...)
	if err != nil {
		return nil, err
	}
	return nsqd, nsqd.expect(census{topics: topics, channels: topics * channels})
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
