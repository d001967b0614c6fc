// Command nsq_to_file writes the messages of topics to files, one to a line. A
// message is finished only once a sync covers it.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"nsq/internal/cluster"
	"nsq/internal/httpapi"
	"nsq/internal/protocol"
	"nsq/internal/tool"
	"nsq/internal/tool/consume"
)

func main() {
	cmd := tool.New("nsq_to_file", "writes the messages of a topic to files, one to a line.",
		"nsq_to_file --topic=orders --output-dir=/var/archive --gzip --lookupd-http-address=127.0.0.1:4161")
	cmd.NoArgs = true
	opts := defineFlags(cmd)
	os.Exit(cmd.Main(os.Args[1:], func(ctx context.Context) error {
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		if err := opts.check(); err != nil {
			return err
		}
		if err := opts.prepareDirs(); err != nil {
			return err
		}
		if err := repairAll(opts.workDir, cmd.Log); err != nil {
			return err
		}
		return run(ctx, cmd, opts, hangups)
	}))
}

// run keeps an archive for each topic until ctx ends or one of them fails.
func run(ctx context.Context, cmd *tool.Command, opts *options, hangups <-chan os.Signal) error {
	group, ctx := errgroup.WithContext(ctx)
	archives := make(map[string]*archive)
	start := func(topic string) {
		a := newArchive(topic, opts, cmd.Log)
		archives[topic] = a
		consumed := make(chan struct{})
		group.Go(func() error {
			defer close(consumed)
			return consume.Run(ctx, opts.consume, cmd.Log, []string{topic}, a.accept)
		})
		group.Go(func() error {
			err := a.run(ctx.Done(), consumed)
			if err != nil {
				group.Go(func() error { a.releaseAll(consumed); return nil })
			}
			return err
		})
	}

	discovered := make(chan []string)
	for _, topic := range *opts.topics {
		start(topic)
	}
	if len(*opts.topics) == 0 {
		group.Go(func() error { discover(ctx, cmd, opts, discovered); return nil })
	}
	for {
		select {
		case topics := <-discovered:
			for _, topic := range topics {
				if archives[topic] != nil || !opts.pattern.MatchString(topic) {
					continue
				}
				if !protocol.ValidName(topic) || !opts.names.contains(topic) {
					cmd.Log.Warn("skipping a topic whose name cannot be part of a file's", "topic", topic)
					continue
				}
				start(topic)
			}
		case <-hangups:
			for _, a := range archives {
				a.hangUp()
			}
		case <-ctx.Done():
			return group.Wait()
		}
	}
}

// discover sends the lookupds' topics now, and again after each --topic-refresh.
func discover(ctx context.Context, cmd *tool.Command, opts *options, discovered chan<- []string) {
	client := httpapi.NewClient(opts.http)
	defer client.Close()
	lookupds := cluster.NewClient(client)
	for refresh := time.Tick(opts.topicRefresh); ; {
		query := lookupds.Query(cluster.Sources{Lookupds: *opts.consume.Lookupds})
		topics, err := query.Topics(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			cmd.Log.Error("cannot list the topics", "err", err)
		} else if warning := query.Warning(); warning != nil {
			cmd.Log.Warn("the list of topics may be incomplete", "err", warning)
		}
		select {
		case discovered <- topics:
		case <-ctx.Done():
		}
		select {
		case <-refresh:
		case <-ctx.Done():
			return
		}
	}
}
