// Package report owns what compare has measured: the samples, the ratios and
// verdicts that follow from them, and their forms as text, JSON, Markdown and
// SVG.
package report

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
)

// NSQ13 is what a row is measured against, unless it says otherwise.
const NSQ13 = "NSQ 1.3"

// A Row is one figure that is measured on two sides.
type Row struct {
	Name  string // suite/name
	Title string
	Unit  string // more is better if it ends in "/s", and less otherwise
	Goal  Goal

	Against       string // what the baseline side is
	AgainstItself bool   `json:",omitempty"` // that is the candidate under other conditions
	Alone         bool   `json:",omitempty"` // there is no baseline side
}

// A Goal is how many times better than the baseline the candidate should be.
// A zero field asks nothing.
type Goal struct {
	Floor  float64 `json:",omitempty"`
	Limit  float64 `json:",omitempty"` // a floor on the figure itself, in the row's unit
	Target float64 `json:",omitempty"`
	CPU    float64 `json:",omitempty"` // part of the target
	Memory float64 `json:",omitempty"` // part of the target
}

// A Sample is one side's figure in one round.
type Sample struct {
	Value     float64
	CPU       float64 // ns for each operation, in the program measured
	ClientCPU float64 // the same, in compare
	Peak      float64 // bytes of resident memory
}

// A Setting says how results were made.
type Setting struct {
	Command, Machine, Versions, Date string
}

// A Result is a row's samples, in the order of the rounds.
type Result struct {
	Row
	Setting             Setting
	Baseline, Candidate []Sample
	Failure             string `json:",omitempty"`
}

// Suite is the first part of the row's name.
func (r Row) Suite() string {
	suite, _, _ := strings.Cut(r.Name, "/")
	return suite
}

func value(s Sample) float64     { return s.Value }
func cpu(s Sample) float64       { return s.CPU }
func clientCPU(s Sample) float64 { return s.ClientCPU }
func peak(s Sample) float64      { return s.Peak }

func sorted(samples []Sample, field func(Sample) float64) []float64 {
	var values []float64
	for _, s := range samples {
		values = append(values, field(s))
	}
	slices.Sort(values)
	return values
}

// median is 0 without samples.
func median(samples []Sample, field func(Sample) float64) float64 {
	v := sorted(samples, field)
	if len(v) == 0 {
		return 0
	}
	return (v[(len(v)-1)/2] + v[len(v)/2]) / 2
}

// quotient is 0, which stands for unknown, if either figure is.
func quotient(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

func (r Result) advantage(baseline, candidate float64) float64 {
	if strings.HasSuffix(r.Unit, "/s") {
		return quotient(candidate, baseline)
	}
	return quotient(baseline, candidate)
}

// Ratio is how many times better the candidate's median is than the
// baseline's. It is 0 if the row failed or lacks a side.
func (r Result) Ratio() float64 {
	if r.Failure != "" {
		return 0
	}
	return r.advantage(median(r.Baseline, value), median(r.Candidate, value))
}

// ratioRange is the lowest and highest ratio of any one round.
func (r Result) ratioRange() (low, high float64) {
	var ratios []float64
	for i := range min(len(r.Baseline), len(r.Candidate)) {
		ratios = append(ratios, r.advantage(r.Baseline[i].Value, r.Candidate[i].Value))
	}
	return slices.Min(ratios), slices.Max(ratios)
}

// saving is how many times less of a cost the candidate has.
func (r Result) saving(cost func(Sample) float64) float64 {
	return quotient(median(r.Baseline, cost), median(r.Candidate, cost))
}

// A Verdict says how a result stands to its goal.
type Verdict string

// The verdicts.
const (
	Failed      Verdict = "FAILED"
	BelowFloor  Verdict = "BELOW FLOOR"
	BelowTarget Verdict = "below target"
	Met         Verdict = "met"
	Unjudged    Verdict = "-"
)

// Verdict judges the medians.
func (r Result) Verdict() Verdict {
	switch g, ratio := r.Goal, r.Ratio(); {
	case r.Failure != "":
		return Failed
	case ratio == 0 || g == Goal{}:
		return Unjudged
	case ratio < g.Floor, g.Limit > 0 && r.advantage(g.Limit, median(r.Candidate, value)) < 1:
		return BelowFloor
	case ratio < g.Target, r.saving(cpu) < g.CPU, r.saving(peak) < g.Memory:
		return BelowTarget
	}
	return Met
}

// Merge adds newer results to older ones. A row that is in both keeps its
// place and takes the newer figures. It is an error if that would lose a side.
func Merge(older []Result, newer ...Result) ([]Result, error) {
	merged := slices.Clone(older)
	for _, r := range newer {
		switch i := slices.IndexFunc(merged, func(o Result) bool { return o.Name == r.Name }); {
		case i < 0:
			merged = append(merged, r)
		case r.Alone && len(merged[i].Baseline) > 0:
			return nil, fmt.Errorf("%s is saved with both sides, and a run of one may not replace it; use -label or another file", r.Name)
		default:
			merged[i] = r
		}
	}
	return merged, nil
}

// Load reads what Save wrote.
func Load(path string) ([]Result, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var results []Result
	if err := json.Unmarshal(data, &results); err != nil {
		return nil, fmt.Errorf("%s does not hold saved results: %w", path, err)
	}
	return results, nil
}

// Save writes results as JSON.
func Save(path string, results []Result) error {
	data, err := json.MarshalIndent(results, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o666)
}
