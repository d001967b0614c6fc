package suite

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"

	"golang.org/x/sync/errgroup"

	"nsq/bench/internal/load"
	"nsq/bench/internal/proc"
	"nsq/bench/internal/report"
	"nsq/bench/internal/wire"
	"nsq/internal/lookupwire"
	"nsq/internal/protocol"
)

// copies is how many nodes hold each topic in the lookupd scenario.
const copies = 3

// lookupd times an nsqlookupd that so many stand-ins for nsqd register with.
func lookupd(nodes, topics int) scenario {
	name, with := fmt.Sprint("-", nodes), fmt.Sprintf(" with %d nodes and %d topics", nodes, topics)
	return measured(func(t *trial) error {
		d, err := t.startDaemon("nsqlookupd")
		if err != nil {
			return err
		}
		topics := t.scaled(topics)
		err = d.meter(0).time(copies*topics, func() error {
			var announcers errgroup.Group
			for node := range nodes {
				announcers.Go(func() error { return d.announce(node, nodes, topics) })
			}
			return announcers.Wait()
		})
		if err != nil {
			return err
		}
		return d.timeQueries(1,
			query{"/lookup?topic=" + load.Topic(topics/2), holds(`"tcp_port"`, copies)},
			query{"/topics", lists(topics, 0)},
			query{"/nodes", holds(`"tcp_port"`, nodes)})
	},
		report.Row{Name: "register" + name, Title: "nsqlookupd's REGISTER" + with, Unit: requestsPerSecond, Goal: ahead},
		duration("lookup"+name, "nsqlookupd's `/lookup`"+with, ahead),
		duration("lookupd-topics"+name, "nsqlookupd's `/topics`"+with, ahead),
		duration("lookupd-nodes"+name, "nsqlookupd's `/nodes`"+with, ahead))
}

// announce registers one node's share of the topics, one command at a time as
// nsqd does. The connection stays open until the trial ends.
func (d *daemon) announce(node, nodes, topics int) error {
	socket, _, err := wire.Connect(d.t.ctx, d.tcpAddr)
	if err != nil {
		return err
	}
	replies := bufio.NewReader(socket)
	call := func(command []byte) error {
		if _, err := socket.Write(command); err != nil {
			return err
		}
		reply, err := lookupwire.ReadBlock(replies)
		if bytes.HasPrefix(reply, []byte("E_")) {
			return fmt.Errorf("nsqlookupd answered %s", reply)
		}
		return err
	}

	name := fmt.Sprint("n", node)
	identity, err := json.Marshal(lookupwire.Daemon{BroadcastAddress: name + ".invalid", Hostname: name, TCPPort: 4150, HTTPPort: 4151, Version: "1.3.0"})
	if err != nil {
		return err
	}
	err = call(lookupwire.AppendBlock([]byte(protocol.MagicV1+"IDENTIFY\n"), identity))
	for i := node; i < copies*topics && err == nil; i += nodes {
		err = call(fmt.Appendf(nil, "REGISTER %s %s\n", load.Topic(i/copies), load.Channel(0)))
	}
	return err
}

// admin times nsqadmin over a whole cluster of one side's programs.
func admin(nodes int) scenario {
	const topics, channels = 20, 3
	name, over := fmt.Sprint("-", nodes), fmt.Sprintf(" over %d nodes", nodes)
	return measured(func(t *trial) error {
		lookupd, err := t.startDaemon("nsqlookupd")
		if err != nil {
			return err
		}
		for range nodes {
			if _, err := t.startWithTopics(topics, channels, "--lookupd-tcp-address="+lookupd.tcpAddr); err != nil {
				return err
			}
		}
		err = proc.Poll(t.ctx, func() (bool, error) {
			reply, err := lookupd.control.Do("GET", "/nodes", nil)
			return bytes.Count(reply, []byte("false")) == nodes*topics, err // one tombstone flag for each
		})
		if err != nil {
			return err
		}
		d, err := t.startDaemon("nsqadmin", "--lookupd-http-address="+lookupd.httpAddr)
		if err != nil {
			return err
		}
		return d.timeQueries(0,
			query{"/api/nodes", holds(`"tcp_port"`, nodes)},
			query{"/api/topics/t0", holds(`"node":"127.0.0.1:`, nodes)},
			query{"/api/topics/t0/c0", holds(`"node":"127.0.0.1:`, nodes)},
			query{"/api/counter", holds(`"message_count"`, nodes*topics*channels)})
	},
		duration("admin-nodes"+name, "nsqadmin's `/api/nodes`"+over, ahead),
		duration("admin-topic"+name, "nsqadmin's topic"+over, ahead),
		duration("admin-channel"+name, "nsqadmin's channel"+over, ahead),
		duration("admin-counter"+name, "nsqadmin's `/api/counter`"+over, ahead))
}
