// Nsqd receives, stores and delivers messages.
package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"nsq/internal/config"
	"nsq/internal/daemon"
	"nsq/nsqd"
)

func main() {
	os.Exit(daemon.Program[*nsqd.Options]{
		Name:     "nsqd",
		Defaults: nsqd.NewOptions,
		Check:    check,
		Start:    start,
	}.Main())
}

// check first applies the two rules that depend on what set an option.
func check(opts *nsqd.Options, cfg *config.Config) error {
	if cfg.Source("max-defer-timeout") == config.FromDefault {
		opts.MaxDeferTimeout = opts.MaxReqTimeout
	}
	if cfg.Source("e2e-processing-latency-percentile") == config.FromFlag {
		slices.Sort(opts.LatencyPercentiles)
		slices.Reverse(opts.LatencyPercentiles)
	}
	if cfg.Check { // otherwise nsqd.New does it
		return opts.Check()
	}
	return nil
}

func start(ctx context.Context, opts *nsqd.Options, cfg *config.Config) (daemon.Service, error) {
	if opts.Export {
		return daemon.Service{Run: func(ctx context.Context) error {
			err := abandonAtSignal(ctx, func() error { return nsqd.Export(opts) })
			if errors.Is(err, context.Canceled) {
				return errors.New("failed to export - interrupted; run it again to finish")
			}
			return err
		}}, nil
	}

	var node *nsqd.Node
	err := abandonAtSignal(ctx, func() (err error) {
		node, err = nsqd.New(opts)
		return err
	})
	if err != nil {
		return daemon.Service{}, err
	}
	service := daemon.Service{Run: node.Run, Reload: func() {
		node.Reload(func() ([]nsqd.Policy, error) { // it logs the outcome
			fresh := nsqd.NewOptions()
			_, err := cfg.Reload(fresh)
			return fresh.Policies, err
		})
	}}
	if opts.Sigterm == nsqd.SigtermDrain {
		service.Terminate = node.Drain
	}
	return service, nil
}

// abandonAtSignal runs work, but lets the process exit under it if ctx ends.
// Recovery, import and export can take minutes, and all resume after a crash.
func abandonAtSignal(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
