// Cluster loads several nsqd at once, with writers and readers on each, and
// sums their figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"nsq/bench/internal/flood"
	"nsq/bench/internal/proc"
)

type options struct {
	addrs            []string
	local            int
	nsqd, data       string
	when             flood.Schedule
	topic, channel   string
	writers, readers int
	size, batch, rdy int
}

func main() {
	var o options
	flag.Func("nsqd-tcp-address", "`host:port` of a running nsqd; repeat it, or separate several with commas", func(list string) error {
		o.addrs = append(o.addrs, strings.Split(list, ",")...)
		return nil
	})
	flood.CountFlag(&o.local, "local", 0, "start this many `nodes` on loopback, and remove them afterwards")
	flag.StringVar(&o.nsqd, "nsqd", "build/nsqd", "`path` of the program that --local starts")
	flag.StringVar(&o.data, "data", "", "put local nodes' scratch data in this `directory` (default: the system's temporary one)")
	o.when.Flags()
	flag.StringVar(&o.topic, "topic", "sub_bench", "topic to use on every node")
	flag.StringVar(&o.channel, "channel", "ch", "channel to read")
	flood.CountFlag(&o.writers, "writers", 2, "publishing `connections` to each node")
	flood.CountFlag(&o.readers, "readers", 2, "consuming `connections` to each node")
	flood.CountFlag(&o.size, "size", 200, "`bytes` in each body")
	flood.CountFlag(&o.batch, "batch-size", 200, "`messages` in each MPUB")
	flood.CountFlag(&o.rdy, "rdy", 2500, "`messages` in flight on each connection")
	flood.ParseFlags("cluster", "publishes to and consumes from several nsqd at once, and sums the rates.")
	if (o.local == 0) == (o.addrs == nil) {
		log.Print("give either --nsqd-tcp-address or --local")
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := o.run(ctx); err != nil {
		log.Fatal(err)
	}
}

func (o options) run(ctx context.Context) (err error) {
	if o.local == 0 {
		return o.measure(ctx)
	}
	scratch, err := os.MkdirTemp(o.data, "cluster-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	for range o.local {
		node, err := o.startNode(scratch)
		if err != nil {
			return err
		}
		defer node.Kill()
		addr, err := node.Listener(ctx, "TCP")
		if err != nil {
			return err
		}
		o.addrs = append(o.addrs, addr)
	}
	return o.measure(ctx)
}

func (o options) startNode(scratch string) (*proc.Process, error) {
	dir, err := os.MkdirTemp(scratch, "data-")
	if err != nil {
		return nil, err
	}
	return proc.Start(exec.Command(o.nsqd, "--data-path="+dir, "--tcp-address=127.0.0.1:0", "--http-address=127.0.0.1:0"), scratch)
}

func (o options) measure(ctx context.Context) error {
	var readers, writers []*flood.Group
	for _, addr := range o.addrs {
		readers = append(readers, &flood.Group{Addr: addr, Connections: o.readers,
			Job: &flood.Reader{Topic: o.topic, Channel: o.channel, RDY: o.rdy}})
		writers = append(writers, &flood.Group{Addr: addr, Connections: o.writers,
			Job: &flood.Writer{Topic: o.topic, Size: o.size, BatchSize: o.batch}})
	}
	if err := errors.Join(flood.Run(ctx, o.when, append(readers, writers...)...), context.Cause(ctx)); err != nil {
		return err
	}
	o.print("PUB", writers)
	o.print("SUB", readers)
	return nil
}

func (o options) print(side string, groups []*flood.Group) {
	var sum flood.Result
	for _, g := range groups {
		fmt.Printf("%s %-21s %s\n", side, g.Addr, g.Result.Line(o.size))
		sum.Add(g.Result)
	}
	fmt.Printf("%s %-21s %s\n", side, fmt.Sprintf("all %d nodes", len(groups)), sum.Line(o.size))
}
