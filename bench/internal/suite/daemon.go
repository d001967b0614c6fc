package suite

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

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

// settleBacklog is Settle after publishing. NSQ 1.3 may go on copying from its
// topics to their channels for long after the last OK.
func (d *daemon) settleBacklog() error {
	defer d.Settle()
	return proc.Poll(d.t.ctx, func() (bool, error) {
		c, err := d.census()
		return c.inTopics == 0, err
	})
}
