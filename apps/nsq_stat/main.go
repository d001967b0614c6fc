// Nsq_stat prints a channel's figures at intervals, summed over its nodes.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
	"time"

	"nsq/internal/cluster"
	"nsq/internal/httpapi"
	"nsq/internal/tool"
)

type options struct {
	filter          cluster.Filter
	nsqds, lookupds *[]string
	interval        time.Duration
	count           *int // nil is no limit
	client          httpapi.ClientConfig
}

func main() { os.Exit(run(os.Args[1:], os.Stdout)) }

func run(args []string, out io.Writer) int {
	cmd := tool.New("nsq_stat", "prints a channel's rates and depths at intervals, summed over its nodes.",
		"nsq_stat --topic=orders --channel=billing --lookupd-http-address=127.0.0.1:4161")
	cmd.StopSignals = append(cmd.StopSignals, syscall.SIGHUP)

	var o options
	cmd.StringVar(&o.filter.Topic, "topic", "", "`name` of the topic (required)")
	cmd.StringVar(&o.filter.Channel, "channel", "", "`name` of the channel (required)")
	o.nsqds = cmd.Distinct("nsqd-http-address", "`host:port` of a node to ask")
	o.lookupds = cmd.Distinct("lookupd-http-address", "`host:port` of a lookupd that knows the nodes")
	cmd.DurationVar(&o.interval, "interval", 2*time.Second, "pause between polls")
	cmd.Func("count", "exit after this many `rows` (default: never)", func(s string) error {
		n, err := strconv.Atoi(s)
		o.count = &n
		return errors.Unwrap(err)
	})
	cmd.DurationVar(&o.client.ConnectTimeout, "http-client-connect-timeout", 2*time.Second, "limit on connecting to a daemon")
	cmd.DurationVar(&o.client.RequestTimeout, "http-client-request-timeout", 5*time.Second, "limit on a whole request")

	return cmd.Main(args, func(ctx context.Context) error {
		if err := o.check(); err != nil {
			return err
		}
		if err := o.watch(ctx, out); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

func (o *options) check() error {
	if err := cmp.Or(tool.CheckName("topic", o.filter.Topic), tool.CheckName("channel", o.filter.Channel)); err != nil {
		return err
	}
	switch {
	case o.interval <= 0:
		return errors.New("--interval must be positive")
	case o.client.ConnectTimeout <= 0:
		return errors.New("--http-client-connect-timeout must be positive")
	case o.client.RequestTimeout <= 0:
		return errors.New("--http-client-request-timeout must be positive")
	case o.count != nil && *o.count <= 0:
		return errors.New("--count must be positive")
	case (len(*o.nsqds) == 0) == (len(*o.lookupds) == 0):
		return errors.New("give either --nsqd-http-address or --lookupd-http-address")
	case len(*o.nsqds) > 0:
		return tool.CheckAddresses("nsqd-http-address", *o.nsqds)
	}
	return tool.CheckAddresses("lookupd-http-address", *o.lookupds)
}

func (o *options) watch(ctx context.Context, out io.Writer) error {
	http := httpapi.NewClient(o.client)
	defer http.Close()
	client := cluster.NewClient(http)

	var table table
	for {
		query := client.Query(cluster.Sources{Lookupds: *o.lookupds, NSQDs: *o.nsqds})
		channel, err := query.Channel(ctx, o.filter)
		if err := cmp.Or(query.Warning(), err); err != nil { // a partial sum would pass for the whole
			return fmt.Errorf("%s/%s: %w", o.filter.Topic, o.filter.Channel, err)
		}
		if _, err := io.WriteString(out, table.add(channel, o.interval)); err != nil {
			return err
		}
		if o.count != nil && table.rows == *o.count {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(o.interval):
		}
	}
}
