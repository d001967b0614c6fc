// Compare runs the same workloads on two builds of NSQ in turn, checks that
// every message arrives intact, and prints how they compare.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"nsq/bench/internal/report"
	"nsq/bench/internal/suite"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("compare: ")
	opts, err := parseFlags(flag.CommandLine, os.Args[1:])
	if err != nil {
		log.Printf("%v (see -h)", err)
		os.Exit(2)
	}
	if opts.list {
		for _, row := range opts.List() {
			fmt.Printf("%-30s %s\n", row.Name, row.Title)
		}
		return
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	if err := run(ctx, opts); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, opts *options) error {
	all, err := loadSaved(opts)
	if err != nil {
		return err
	}

	shown := all
	if opts.Candidate == "" {
		report.PrintHeader(os.Stdout)
		for _, r := range all {
			report.PrintLine(os.Stdout, r)
		}
		err = opts.keep(all)
	} else if err = opts.checkReplacing(all); err == nil {
		shown, err = measure(ctx, opts, func(r report.Result) (err error) {
			if all, err = report.Merge(all, r); err != nil {
				return err
			}
			return opts.keep(all) // after each row, so that an interrupt loses little
		})
	}
	if err != nil {
		return err
	}
	report.PrintSummary(os.Stdout, shown)

	if opts.page != "" {
		if err := report.RewritePage(opts.page, suite.Names(), all); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(shown, func(r report.Result) bool { return r.Verdict() == report.Failed }) {
		return errors.New("some rows failed")
	}
	return nil
}

// loadSaved merges what -save's file already holds with the files of -load.
func loadSaved(opts *options) (all []report.Result, err error) {
	if opts.save != "" {
		if all, err = report.Load(opts.save); err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	for _, path := range opts.load {
		results, err := report.Load(path)
		if err != nil {
			return nil, err
		}
		if all, err = report.Merge(all, results...); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return all, nil
}

// checkReplacing refuses, before anything is measured, a run that would put
// one-sided rows in the place of comparisons.
func (o *options) checkReplacing(saved []report.Result) error {
	var planned []report.Result
	for _, row := range o.List() {
		if row.Alone && o.page != "" {
			return fmt.Errorf("-doc needs both sides of %s: give the baseline's nsqd too", row.Name)
		}
		planned = append(planned, report.Result{Row: row})
	}
	_, err := report.Merge(saved, planned...)
	return err
}

func (o *options) keep(results []report.Result) error {
	if o.save == "" {
		return nil
	}
	return report.Save(o.save, results)
}

func measure(ctx context.Context, opts *options, each func(report.Result) error) ([]report.Result, error) {
	setting, err := describe(ctx, opts)
	if err != nil {
		return nil, err
	}
	if opts.ProfileDir != "" {
		if err := os.MkdirAll(opts.ProfileDir, 0o777); err != nil {
			return nil, err
		}
	}
	fmt.Printf("%s\n%s\nPairs are baseline / candidate.\n\n", setting.Machine, setting.Versions)
	report.PrintHeader(os.Stdout)

	var results []report.Result
	for r := range opts.Run(ctx) {
		r.Setting = setting
		report.PrintLine(os.Stdout, r)
		results = append(results, r)
		if err := each(r); err != nil {
			return nil, err
		}
	}
	return results, context.Cause(ctx)
}
