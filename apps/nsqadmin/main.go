// Nsqadmin serves a web UI and a JSON API over a cluster.
package main

import (
	"context"
	"fmt"
	"os"

	"nsq/internal/config"
	"nsq/internal/daemon"
	"nsq/nsqadmin"
)

func main() {
	os.Exit(daemon.Program[*nsqadmin.Options]{
		Name:     "nsqadmin",
		Defaults: nsqadmin.NewOptions,
		Check:    func(opts *nsqadmin.Options, _ *config.Config) error { return opts.Check() },
		Start:    start,
	}.Main())
}

func start(_ context.Context, opts *nsqadmin.Options, _ *config.Config) (daemon.Service, error) {
	server, err := nsqadmin.New(opts)
	if err != nil {
		return daemon.Service{}, fmt.Errorf("failed to instantiate nsqadmin - %w", err)
	}
	return daemon.Service{Run: server.Run}, nil
}
