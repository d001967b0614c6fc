package daemon

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"nsq/internal/config"
	"nsq/internal/exit"
	"nsq/internal/version"
)

// Options is a pointer to a struct that embeds [Common], with fields as package
// config describes.
type Options interface{ common() *Common }

// A Program describes a daemon to [Program.Main]. An error from one of its
// functions is logged as FATAL, as it is, and the exit code is 1.
type Program[O Options] struct {
	Name string

	// Defaults returns new options.
	Defaults func() O

	// Check completes and judges the options without listening or changing
	// any file. It runs before Start, and alone for --check-config.
	Check func(O, *config.Config) error

	// Start builds the daemon. Its context ends at SIGINT or SIGTERM, and to
	// return that context's error is a clean stop.
	Start func(context.Context, O, *config.Config) (Service, error)
}

// A Service is a started daemon. Only Run is required.
type Service struct {
	// Run serves until its context ends, at SIGINT or SIGTERM.
	Run func(context.Context) error

	// Reload is called at SIGHUP, which is otherwise ignored.
	Reload func()

	// Terminate is called at the first SIGTERM instead of ending the context.
	Terminate func()
}

// Main is the whole of a daemon's main function but for os.Exit, whose argument
// it returns. It logs the version and the config's warnings before Start.
func (p Program[O]) Main() int {
	opts := p.Defaults()
	cfg, err := config.Load(opts, os.Args[1:])
	if _, usage := errors.AsType[config.UsageError](err); usage {
		code := exit.OK
		if !errors.Is(err, flag.ErrHelp) {
			fmt.Fprintln(os.Stderr, err)
			code = exit.Usage
		}
		config.Usage(os.Stderr, p.Name, p.Defaults())
		return code
	}
	if err == nil {
		err = p.run(opts, cfg)
	}
	if err != nil {
		// Scripts look for a failed start under the default prefix.
		fatal := NewCommon(p.Name)
		fatal.LogFormat = opts.common().LogFormat
		fatal.NewLogger().Fatal(err.Error())
		return exit.Failed
	}
	return exit.OK
}

func (p Program[O]) run(opts O, cfg *config.Config) error {
	if cfg.Version {
		_, err := fmt.Println(version.Banner(p.Name))
		return err
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // a log collector that goes away must not take the daemon with it

	log := opts.common().NewLogger()
	if !cfg.Check {
		log.Info(version.Banner(p.Name))
	}
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	if err := p.Check(opts, cfg); err != nil {
		return err
	}
	if cfg.Check {
		return config.Print(os.Stdout, opts)
	}

	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	started := make(chan Service, 1)
	wg.Go(func() {
		awaitStop(ctx, signals, started)
		stop()
	})

	service, err := p.Start(ctx, opts, cfg)
	if err == nil {
		started <- service
		err = service.Run(ctx)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// awaitStop acts on signals until one of them asks for a stop. A SIGHUP during
// the start is kept for the service, which may have read its files before.
func awaitStop(ctx context.Context, signals <-chan os.Signal, started <-chan Service) {
	var service Service
	reload := false
	for {
		select {
		case <-ctx.Done():
			return
		case service = <-started:
		case sig := <-signals:
			if len(started) > 0 {
				service = <-started
			}
			switch {
			case sig == syscall.SIGHUP:
				reload = true
			case sig == syscall.SIGTERM && service.Terminate != nil:
				service.Terminate()
				service.Terminate = nil
			default:
				return
			}
		}
		if reload && service.Reload != nil {
			service.Reload()
			reload = false
		}
	}
}
