package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"nsq/bench/internal/proc"
	"nsq/bench/internal/report"
	"nsq/bench/internal/suite"
)

const usage = `compare runs the same workloads on two builds of NSQ in turn, and prints how they compare.

  compare [flags] OLD/nsqd NEW/nsqd     the other programs are found beside each nsqd
  compare [flags] NEW/nsqd              the candidate alone, as for -profile
  compare -load FILE... [-doc PAGE]     merge and print saved results

`

type options struct {
	suite.Config
	list       bool
	load       []string
	save, page string
	command    string // the flags that shape the figures
}

func parseFlags(flags *flag.FlagSet, args []string) (*options, error) {
	o := new(options)
	suites := flags.String("suite", "", "comma-separated `suites` of "+strings.Join(suite.Names(), ", ")+
		";\nor wide, for all but core, tools-2m and nats (default core, or all with -rows or -list)")
	rows := flags.String("rows", "", "run only the rows whose suite/name matches this `regexp`")
	flags.BoolVar(&o.list, "list", false, "list the rows and exit")
	flags.IntVar(&o.Rounds, "rounds", 3, "turns for each side; figures are their medians")
	flags.Float64Var(&o.Scale, "scale", 1, "multiply each workload's number of messages by this")
	flags.StringVar(&o.Data, "data", "", "put the scratch data directories in this `directory` (default: the system's temporary one)")
	flags.StringVar(&o.Label, "label", "", "add this `text` to each row's name, to keep a run under other conditions apart")
	flags.StringVar(&o.NATS, "nats", "", "`path` of nats-server, for the nats suite")
	flags.Uint64Var(&o.Seed, "seed", 1, "seed of the random suite")
	flags.IntVar(&o.Draws, "draws", 10, "workloads in the random suite")
	flags.Float64Var(&o.Requeued, "requeue", 0, "`share` of messages, such as 0.01, that the tail suite requeues once")
	flags.StringVar(&o.ProfileDir, "profile", "", "save the candidate's CPU and heap profiles of each row in this `directory`; runs one round")
	flags.BoolVar(&o.Contention, "contention", false, "with -profile, save block and mutex profiles instead")
	flags.IntVar(&o.ProfileSeconds, "profile-seconds", 2, "how long a profile lasts, from the start of its row")
	flags.StringVar(&o.save, "save", "", "merge the results into this JSON `file`")
	flags.Func("load", "start from the results saved in this `file`; may be repeated, and later rows win", func(path string) error {
		o.load = append(o.load, path)
		return nil
	})
	flags.StringVar(&o.page, "doc", "", "rewrite the marked sections of this Markdown `page`, and its chart, from all results; a suite without any keeps its table")
	flags.Usage = func() {
		fmt.Fprint(flags.Output(), usage)
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		return nil, err
	}

	o.command = "compare"
	flags.Visit(func(f *flag.Flag) {
		if slices.Contains([]string{"suite", "rows", "rounds", "scale", "label", "seed", "draws", "requeue"}, f.Name) {
			o.command += " -" + f.Name + " " + shellWord(f.Value.String())
		}
	})
	if o.ProfileDir != "" {
		o.Rounds = 1
	}
	if err := errors.Join(o.choosePrograms(flags.Args()), o.checkRanges()); err != nil {
		return nil, err
	}
	return o, o.chooseRows(*suites, *rows)
}

func shellWord(text string) string {
	if regexp.MustCompile(`^[\w.,/-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (o *options) choosePrograms(paths []string) error {
	for i, path := range paths {
		if strings.HasPrefix(path, "-") {
			return fmt.Errorf("%s must come before the paths", path)
		}
		found, err := exec.LookPath(path)
		if err != nil {
			return err
		}
		// Absolute, or the programs beside ./nsqd would be looked for in PATH.
		if paths[i], err = filepath.Abs(found); err != nil {
			return err
		}
	}
	switch {
	case len(paths) == 2:
		o.Baseline, o.Candidate = paths[0], paths[1]
	case len(paths) == 1:
		o.Candidate = paths[0]
	case len(paths) > 2, !o.list && o.load == nil && o.save == "":
		return errors.New("give the paths of one or two nsqd, or saved results")
	}
	return nil
}

func (o *options) checkRanges() error {
	switch {
	case o.Rounds < 1, o.Draws < 1, o.ProfileSeconds < 1:
		return errors.New("-rounds, -draws and -profile-seconds must be 1 or more")
	case !(o.Scale > 0 && o.Scale <= 100):
		return errors.New("-scale must be above 0 and at most 100")
	case !(o.Requeued >= 0 && o.Requeued <= 1):
		return errors.New("-requeue must be from 0 to 1")
	case o.Contention && o.ProfileDir == "":
		return errors.New("-contention needs -profile")
	case o.ProfileDir != "" && (o.save != "" || o.page != ""):
		return errors.New("-profile distorts the figures, so it cannot go with -save or -doc")
	}
	return nil
}

func (o *options) chooseRows(suites, rows string) (err error) {
	if o.Rows, err = regexp.Compile(rows); err != nil {
		return fmt.Errorf("-rows: %w", err)
	}
	for name := range strings.SplitSeq(suites, ",") {
		switch {
		case suites == "" && (rows != "" || o.list):
			o.addSuites(func(s string) bool { return s == "nats" && o.NATS == "" && !o.list })
		case suites == "":
			o.Suites = []string{"core"}
		case name == "wide":
			o.addSuites(func(s string) bool { return s == "core" || s == "tools-2m" || s == "nats" })
		case name == "nats" && o.NATS == "" && !o.list:
			return errors.New("the nats suite needs -nats")
		case slices.Contains(suite.Names(), name):
			o.Suites = append(o.Suites, name)
		default:
			return fmt.Errorf("there is no suite %q", name)
		}
	}
	if len(o.List()) == 0 {
		return fmt.Errorf("no row matches %q", rows)
	}
	return nil
}

func (o *options) addSuites(except func(string) bool) {
	o.Suites = append(o.Suites, slices.DeleteFunc(suite.Names(), except)...)
}

// describe says what the run's figures will be figures of.
func describe(ctx context.Context, o *options) (report.Setting, error) {
	var versions []string
	for _, program := range []string{o.Baseline, o.NATS, o.Candidate} {
		if program == "" {
			continue
		}
		out, err := exec.CommandContext(ctx, program, "--version").Output()
		if err != nil {
			return report.Setting{}, fmt.Errorf("%s --version: %w", program, err)
		}
		versions = append(versions, strings.TrimSpace(string(out)))
	}
	return report.Setting{
		Command:  o.command,
		Machine:  fmt.Sprintf("%d cores, %s, %s/%s", runtime.NumCPU(), proc.Hardware(), runtime.GOOS, runtime.GOARCH),
		Versions: strings.Join(versions, "; "),
		Date:     time.Now().UTC().Format(time.DateOnly),
	}, nil
}
