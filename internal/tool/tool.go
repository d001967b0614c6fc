// Package tool owns what the command-line tools have in common: flag syntax,
// help, exit codes, stop signals and go-nsq's options.
package tool

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"nsq/internal/exit"
	"nsq/internal/logging"
	"nsq/internal/version"
)

// A Command is one tool's command line. Define flags on it, then call Main.
type Command struct {
	*flag.FlagSet

	// StopSignals end the context that Main hands to run.
	StopSignals []os.Signal
	// NoArgs makes a positional argument fatal. Otherwise it draws a warning.
	NoArgs bool
	// LogLevel and LogPrefix shape Log. Flags may set them.
	LogLevel  logging.Level
	LogPrefix string
	// Log writes to stderr. It is set when Main calls run.
	Log *slog.Logger

	summary, example string
	stdout, stderr   io.Writer
	version          *bool
	validators       []func() error // run after parsing; a failure is a usage error
}

// New returns the command line of the named tool. Its help opens with
// "<name> <summary>" and the example.
func New(name, summary, example string) *Command {
	c := &Command{
		FlagSet:     flag.NewFlagSet(name, flag.ContinueOnError),
		StopSignals: []os.Signal{syscall.SIGINT, syscall.SIGTERM},
		LogLevel:    logging.Info,
		LogPrefix:   "[" + name + "] ",
		summary:     summary,
		example:     example,
		stdout:      os.Stdout,
		stderr:      os.Stderr,
	}
	c.version = c.Bool("version", false, "print the version and exit")
	return c
}

// Main parses args, calls run and returns the exit code. An error becomes one
// line on stderr. A stop signal ends run's context.
func (c *Command) Main(args []string, run func(context.Context) error) int {
	switch err := c.parse(args); {
	case errors.Is(err, flag.ErrHelp):
		c.printHelp()
		return exit.OK
	case err != nil:
		c.Reportf("%v (see %s -h)", err, c.Name())
		return exit.Usage
	case *c.version:
		fmt.Fprintf(c.stdout, "%s v%s\n", c.Name(), version.Number)
		return exit.OK
	case c.NArg() > 0 && c.NoArgs:
		c.Reportf("unexpected argument %q: only flags are accepted", c.Arg(0))
		return exit.Failed
	case c.NArg() > 0:
		c.Reportf("ignoring %q and everything after it: only flags are accepted", c.Arg(0))
	}

	// The signals stay caught until the exit: timeout(1) and others send two.
	ctx, _ := signal.NotifyContext(context.Background(), c.StopSignals...)
	log := logging.New(c.stderr, logging.Text, c.LogPrefix, c.LogLevel)
	c.Log = log.Logger
	err := run(ctx)
	log.Flush()
	if err != nil {
		c.Reportf("%v", err)
		return exit.Failed
	}
	return exit.OK
}

func (c *Command) parse(args []string) error {
	c.SetOutput(io.Discard) // or the flag package follows each error with the whole help
	if err := c.Parse(args); err != nil {
		return err
	}
	for _, validate := range c.validators {
		if err := validate(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Command) printHelp() {
	fmt.Fprintf(c.stdout, "%s %s\n\nExample:\n  %s\n\nFlags:\n", c.Name(), c.summary, c.example)
	c.SetOutput(c.stdout)
	c.PrintDefaults()
}

// Reportf writes one line to stderr, after the name of the tool.
func (c *Command) Reportf(format string, args ...any) {
	fmt.Fprintf(c.stderr, "%s: %s\n", c.Name(), fmt.Sprintf(format, args...))
}
