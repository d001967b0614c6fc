// Package suite owns the workloads that compare runs, and the rounds in which
// a baseline and a candidate take turns at them.
package suite

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"nsq/bench/internal/report"
)

// Config says what to run, and on what.
type Config struct {
	// Paths of nsqd. Each one's other programs lie beside it. Without a
	// Baseline the candidate runs alone.
	Baseline, Candidate string
	NATS                string // path of nats-server

	Suites []string
	Rows   *regexp.Regexp
	Label  string // added to each row's name
	Rounds int
	Scale  float64 // multiplies the number of messages
	Data   string  // parent of the scratch directories

	Seed     uint64  // of the random suite
	Draws    int     // workloads in the random suite
	Requeued float64 // share of messages that the tail suite requeues

	ProfileDir     string // if set, profiles of the candidate go there
	ProfileSeconds int
	Contention     bool // take block and mutex profiles in place of CPU and heap
}

// A scenario is one run of some programs, which gives a sample for each of its
// rows.
type scenario struct {
	rows []report.Row
	run  func(*trial) error
	// control is the other side, if that is not run on the baseline.
	control *control
	// once marks a scenario that is too costly to set up for each round. It
	// takes all its samples in one run.
	once bool
}

type control struct {
	name        string
	run         func(*trial) error
	onCandidate bool
	program     string // in place of the baseline's nsqd
}

func (s scenario) against(c *control) scenario {
	s.control = c
	return s
}

var suites = []struct {
	name      string
	scenarios func(Config) []scenario
}{
	{"core", core},
	{"features", features},
	{"daemons", daemons},
	{"tools", func(Config) []scenario { return append(tools(1000, "1k"), tools(50_000, "50k")...) }},
	{"tools-2m", func(Config) []scenario { return tools(2_000_000, "2m") }},
	{"policy", policies},
	{"random", random},
	{"growth", growth},
	{"tail", tail},
	{"nats", nats},
}

// Names lists the suites.
func Names() []string {
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	return names
}

// chosen yields each scenario that has a wanted row, with its rows' full names.
func (c Config) chosen() iter.Seq[scenario] {
	return func(yield func(scenario) bool) {
		for _, suite := range suites {
			if !slices.Contains(c.Suites, suite.name) {
				continue
			}
			for _, s := range suite.scenarios(c) {
				for i := range s.rows {
					c.complete(&s.rows[i], suite.name, s.control)
				}
				if slices.ContainsFunc(s.rows, c.wants) && !yield(s) {
					return
				}
			}
		}
	}
}

func (c Config) complete(row *report.Row, suite string, other *control) {
	row.Name = suite + "/" + row.Name
	row.Against = report.NSQ13
	if other != nil {
		row.Against, row.AgainstItself = other.name, other.onCandidate
	}
	row.Alone = c.baselineProgram(other) == ""
	if c.Label != "" {
		row.Name += "@" + c.Label
		row.Title += " (" + c.Label + ")"
	}
}

func (c Config) wants(row report.Row) bool { return c.Rows.MatchString(row.Name) }

// List returns the rows that Run would measure.
func (c Config) List() []report.Row {
	var rows []report.Row
	for s := range c.chosen() {
		rows = append(rows, s.rows...)
	}
	return slices.DeleteFunc(rows, func(row report.Row) bool { return !c.wants(row) })
}

// Run measures the chosen rows, until they are done or ctx ends.
func (c Config) Run(ctx context.Context) iter.Seq[report.Result] {
	return func(yield func(report.Result) bool) {
		for s := range c.chosen() {
			for _, r := range c.measure(ctx, s) {
				if ctx.Err() != nil || c.wants(r.Row) && !yield(r) {
					return
				}
			}
		}
	}
}

// A side is one of the two things that a scenario compares.
type side struct {
	name    string
	nsqd    string
	run     func(*trial) error
	profile bool
	samples [][]report.Sample // by row
}

// baselineProgram is what the other side runs, or "" if there is no such side.
func (c Config) baselineProgram(other *control) string {
	switch {
	case other == nil:
		return c.Baseline
	case other.onCandidate:
		return c.Candidate
	}
	return cmp.Or(other.program, c.Baseline)
}

func (c Config) measure(ctx context.Context, s scenario) []report.Result {
	baseline := &side{name: "baseline", nsqd: c.baselineProgram(s.control), run: s.run}
	candidate := &side{name: "candidate", nsqd: c.Candidate, run: s.run, profile: c.ProfileDir != ""}
	if s.control != nil {
		baseline.name, baseline.run = s.control.name, s.control.run
	}
	baseline.samples, candidate.samples = make([][]report.Sample, len(s.rows)), make([][]report.Sample, len(s.rows))

	turns := []*side{baseline, candidate}
	if baseline.nsqd == "" {
		turns = turns[1:]
	}
	failure := c.takeTurns(ctx, s, turns)

	var results []report.Result
	for i, row := range s.rows {
		results = append(results, report.Result{Row: row, Baseline: baseline.samples[i], Candidate: candidate.samples[i], Failure: failure})
	}
	return results
}

// takeTurns runs the rounds, and describes the first failure.
func (c Config) takeTurns(ctx context.Context, s scenario, turns []*side) string {
	for round := 0; round < c.Rounds && (round == 0 || !s.once); round++ {
		for _, side := range turns {
			if err := runTrial(ctx, c, s.rows, side); err != nil {
				return fmt.Sprintf("%s: %s", side.name, strings.ReplaceAll(err.Error(), "\n", "\n\t"))
			}
		}
		slices.Reverse(turns) // neither always runs in the other's wake
	}
	return ""
}
