package suite

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"nsq/bench/internal/load"
	"nsq/bench/internal/proc"
	"nsq/bench/internal/wire"
)

const anyPort = "127.0.0.1:0"

// A daemon is a running nsqd, nsqlookupd or nsqadmin.
type daemon struct {
	*proc.Process
	t       *trial
	program string
	args    []string

	tcpAddr, httpAddr string
	control           *wire.HTTPConn
}

func (t *trial) startDaemon(program string, args ...string) (*daemon, error) {
	args = append(slices.Clone(args), "--http-address="+anyPort)
	if program != "nsqadmin" {
		args = append(args, "--tcp-address="+anyPort, "--broadcast-address=127.0.0.1")
	}
	d := &daemon{t: t, program: program, args: args}
	return d, d.launch()
}

func (t *trial) startNSQD(args ...string) (*daemon, error) {
	dir, err := os.MkdirTemp(t.dir, "data-")
	if err != nil {
		return nil, err
	}
	return t.startDaemon("nsqd", append(slices.Clone(args), "--data-path="+dir, "--https-address="+anyPort)...)
}

// launch starts the program and waits until it answers.
func (d *daemon) launch() (err error) {
	ctx := d.t.ctx
	if d.Process, err = d.t.start(d.t.command(d.program, d.args...)); err != nil {
		return err
	}
	if d.httpAddr, err = d.Listener(ctx, "HTTP"); err != nil {
		return err
	}
	if d.program != "nsqadmin" {
		if d.tcpAddr, err = d.Listener(ctx, "TCP"); err != nil {
			return err
		}
	}
	if d.control, err = wire.DialHTTP(ctx, d.httpAddr, wire.Options{Secret: secret}); err != nil {
		return err
	}
	_, err = d.control.Do("GET", "/ping", nil)
	return err
}

func (d *daemon) stop() error {
	d.control.Close()
	return d.Stop(d.t.ctx)
}

func (d *daemon) restart() error {
	if err := d.stop(); err != nil {
		return err
	}
	return d.launch()
}

func (d *daemon) target() load.Target { return load.Target{TCP: d.tcpAddr, HTTP: d.httpAddr} }

func (d *daemon) getJSON(target string, reply any) error {
	body, err := d.control.Do("GET", target, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, reply)
}

// create creates so many topics, with so many channels on each.
func (d *daemon) create(topics, channels int) error {
	for t := range topics {
		if _, err := d.control.Do("POST", "/topic/create?topic="+load.Topic(t), nil); err != nil {
			return err
		}
		for c := range channels {
			if _, err := d.control.Do("POST", "/channel/create?"+channelQuery(t, c), nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func channelQuery(topic, channel int) string {
	return "topic=" + load.Topic(topic) + "&channel=" + load.Channel(channel)
}

// settle waits for the background work of setting up to die down, so that it
// is not charged to what is measured next.
func (d *daemon) settle() {
	const step, limit = 100 * time.Millisecond, 10 * time.Second
	for range limit / step {
		before := d.Usage().CPU
		time.Sleep(step)
		if d.Usage().CPU-before < step/10 {
			return
		}
	}
}

// settleBacklog is settle after publishing. NSQ 1.3 may go on copying from its
// topics to their channels for long after the last OK.
func (d *daemon) settleBacklog() error {
	defer d.settle()
	return proc.Poll(d.t.ctx, func() (bool, error) {
		c, err := d.census()
		return c.inTopics == 0, err
	})
}

// A census is what an nsqd holds.
type census struct {
	topics, channels int
	unfinished       int
	inTopics         int // the part of unfinished that no channel has yet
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
