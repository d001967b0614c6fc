package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// levelBelow is the ratio under which a lead is within the noise of a run.
const levelBelow = 1.15

func inSuite(results []Result, suite string) []Result {
	return slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Suite() != suite })
}

type markdown struct{ strings.Builder }

func newTable(columns ...string) *markdown {
	m := new(markdown)
	m.row(columns...)
	m.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
	return m
}

func (m *markdown) row(cells ...string) { m.WriteString(tableLine(cells...)) }

func tableLine(cells ...string) string {
	escape := strings.NewReplacer("|", `\|`, "\n", " ", "<", "&lt;")
	line := "|"
	for _, cell := range cells {
		line += " " + escape.Replace(cell) + " |"
	}
	return line + "\n"
}

// table is empty without results.
func table(results []Result) string {
	if len(results) == 0 {
		return ""
	}
	against := results[0].Against
	m := newTable("Row", "Workload", "Unit", against, "Ours", "Ratio (rounds)", "CPU µs/op", "Peak MB", "Floor", "Target", "Verdict")
	for _, r := range results {
		title := r.Title
		if r.Against != against {
			title += "; against " + r.Against
		}
		m.row("`"+strings.TrimPrefix(r.Name, r.Suite()+"/")+"`", title, r.Unit, figure(r.Baseline), figure(r.Candidate),
			r.ratioText(), r.pair(cpu, 1e3), r.pair(peak, 1e6), r.floorText(), r.targetText(), string(r.Verdict()))
	}
	return m.String()
}

// shortfalls lists the rows that failed, and those on which another product
// is level or ahead, among lines that are kept from an earlier such table.
func shortfalls(results []Result, lines []string) string {
	for _, r := range results {
		if r.Failure != "" {
			lines = append(lines, tableLine("`"+r.Name+"`", r.Title, r.Against, string(Failed)))
		}
	}
	for _, r := range lowestFirst(results) {
		if r.Ratio() < levelBelow && !r.AgainstItself {
			lines = append(lines, tableLine("`"+r.Name+"`", r.Title, r.Against, r.ratioText()))
		}
	}
	if len(lines) == 0 {
		return fmt.Sprintf("No measured row is under %s.\n", times(levelBelow))
	}
	ratio := func(line string) (x float64) {
		fmt.Sscanf(line[strings.LastIndex(line, "| "):], "| %f", &x) // a failed row stays 0
		return x
	}
	slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(ratio(a), ratio(b)) })
	return newTable("Row", "Workload", "Against", "Ratio (rounds)").String() + strings.Join(lines, "")
}

// settings lists the runs, after lines that are kept from an earlier such table.
func settings(results []Result, lines []string) string {
	for _, r := range results {
		s := r.Setting
		if line := tableLine("`"+s.Command+"`", s.Date, s.Machine, s.Versions); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return newTable("Command", "Date", "Machine", "Versions").String() + strings.Join(lines, "")
}
