// Nsqlookupd tells consumers which nsqd nodes hold a topic.
package main

import (
	"context"
	"fmt"
	"os"

	"nsq/internal/config"
	"nsq/internal/daemon"
	"nsq/nsqlookupd"
)

func main() {
	os.Exit(daemon.Program[*nsqlookupd.Options]{
		Name:     "nsqlookupd",
		Defaults: nsqlookupd.NewOptions,
		Check:    check,
		Start:    start,
	}.Main())
}

func check(opts *nsqlookupd.Options, _ *config.Config) error { return failedStart(opts.Check()) }

func start(_ context.Context, opts *nsqlookupd.Options, _ *config.Config) (daemon.Service, error) {
	server, err := nsqlookupd.New(opts)
	if err != nil {
		return daemon.Service{}, failedStart(err)
	}
	return daemon.Service{Run: server.Run}, nil
}

func failedStart(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("failed to instantiate nsqlookupd - %w", err)
}
