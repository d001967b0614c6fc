package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Columns have fixed widths so that each row can be printed as it is measured.
const lineFormat = "%-30s %-6s %12s %12s  %-20s %-15s %-9s %-15s %-7s %-13s %s\n"

// PrintHeader prints the column names for PrintLine.
func PrintHeader(w io.Writer) {
	fmt.Fprintf(w, lineFormat, "row", "unit", "baseline", "candidate", "ratio (rounds)",
		"CPU µs/op", "client µs", "peak MB", "floor", "target", "verdict")
}

// PrintLine prints one result.
func PrintLine(w io.Writer, r Result) {
	if r.Failure != "" {
		fmt.Fprintf(w, "%-30s %s: %s\n", r.Name, Failed, r.Failure)
		return
	}
	fmt.Fprintf(w, lineFormat, r.Name, r.Unit, figure(r.Baseline), figure(r.Candidate), r.ratioText(),
		r.pair(cpu, 1e3), number(median(r.Candidate, clientCPU)/1e3), r.pair(peak, 1e6),
		r.floorText(), r.targetText(), r.Verdict())
}

// PrintSummary counts the verdicts and prints the lowest ratios.
func PrintSummary(w io.Writer, results []Result) {
	count := map[Verdict]int{}
	for _, r := range results {
		count[r.Verdict()]++
	}
	fmt.Fprintf(w, "\n%d rows: %d met, %d below target, %d below floor, %d failed\n",
		len(results), count[Met], count[BelowTarget], count[BelowFloor], count[Failed])

	const shown = 5
	worst := lowestFirst(results)
	if len(worst) > 1 {
		fmt.Fprintln(w, "worst ratios:")
		for _, r := range worst[:min(shown, len(worst))] {
			fmt.Fprintf(w, "%8s  %s: %s\n", times(r.Ratio()), r.Name, r.Title)
		}
	}
}

// lowestFirst returns the results that have a ratio, in its order.
func lowestFirst(results []Result) []Result {
	rated := slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Ratio() == 0 })
	slices.SortStableFunc(rated, func(a, b Result) int { return cmp.Compare(a.Ratio(), b.Ratio()) })
	return rated
}

// number gives three significant digits, and a dash for 0, which is unknown.
func number(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	plain := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 32) }
	switch {
	case rounded == 0:
		return "-"
	case rounded >= 1e6:
		return plain(rounded/1e6) + "M"
	case rounded >= 1e4:
		return plain(rounded/1e3) + "k"
	}
	return plain(rounded)
}

func times(ratio float64) string {
	if ratio == 0 {
		return "-"
	}
	return number(ratio) + "×"
}

// figure is the median, and half the range of the rounds as a share of it.
func figure(samples []Sample) string {
	mid, v := median(samples, value), sorted(samples, value)
	if len(v) < 2 {
		return number(mid)
	}
	return fmt.Sprintf("%s ±%.0f%%", number(mid), 50*quotient(v[len(v)-1]-v[0], mid))
}

func (r Result) ratioText() string {
	if r.Ratio() == 0 || len(r.Candidate) < 2 {
		return times(r.Ratio())
	}
	low, high := r.ratioRange()
	return fmt.Sprintf("%s (%s-%s)", times(r.Ratio()), number(low), number(high))
}

// pair gives a cost on the baseline, then on the candidate.
func (r Result) pair(cost func(Sample) float64, unit float64) string {
	return number(median(r.Baseline, cost)/unit) + " / " + number(median(r.Candidate, cost)/unit)
}

func (r Result) floorText() string {
	if r.Goal.Limit > 0 {
		return number(r.Goal.Limit) + " " + r.Unit
	}
	return times(r.Goal.Floor)
}

func (r Result) targetText() string {
	parts := []string{times(r.Goal.Target)}
	if r.Goal.CPU > 0 {
		parts = append(parts, "CPU ÷"+number(r.Goal.CPU))
	}
	if r.Goal.Memory > 0 {
		parts = append(parts, "MB ×"+number(1/r.Goal.Memory))
	}
	return strings.Join(parts, ", ")
}
