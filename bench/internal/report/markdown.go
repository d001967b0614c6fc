package report

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A marked section of a page runs from "<!-- compare: NAME -->" to the next
// "<!-- end -->". NAME is setting, chart, shortfalls, or a suite.
var markedSection = regexp.MustCompile(`(?s)<!-- compare: ([\w-]+) -->.*?<!-- end -->`)

const notMeasured = "Not measured.\n"

// levelBelow is the ratio under which a lead is within the noise of a run.
const levelBelow = 1.15

// RewritePage replaces the marked sections of a Markdown page, and draws its
// chart in an SVG file of the same name.
func RewritePage(path string, results []Result) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !markedSection.Match(page) {
		return fmt.Errorf("%s has no section marked <!-- compare: NAME -->", path)
	}
	chartPath, chartLink := strings.TrimSuffix(path, filepath.Ext(path))+".svg", notMeasured
	if core := lowestFirst(inSuite(results, "core")); len(core) > 0 {
		slices.Reverse(core)
		if err := os.WriteFile(chartPath, []byte(chart(core)), 0o666); err != nil {
			return err
		}
		chartLink = fmt.Sprintf("![Ratios to %s on the core workloads](%s)\n", NSQ13, filepath.Base(chartPath))
	}

	rewritten := markedSection.ReplaceAllStringFunc(string(page), func(section string) string {
		name, body := markedSection.FindStringSubmatch(section)[1], ""
		switch name {
		case "chart":
			body = chartLink
		case "setting":
			body = settings(results)
		case "shortfalls":
			body = shortfalls(results)
		default:
			body = table(inSuite(results, name))
		}
		return fmt.Sprintf("<!-- compare: %s -->\n\n%s\n<!-- end -->", name, body)
	})
	return os.WriteFile(path, []byte(rewritten), 0o666)
}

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

func (m *markdown) row(cells ...string) {
	escape := strings.NewReplacer("|", `\|`, "\n", " ", "<", "&lt;")
	for _, cell := range cells {
		m.WriteString("| " + escape.Replace(cell) + " ")
	}
	m.WriteString("|\n")
}

func table(results []Result) string {
	if len(results) == 0 {
		return notMeasured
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
// is level or ahead.
func shortfalls(results []Result) string {
	if len(results) == 0 {
		return notMeasured
	}
	m := newTable("Row", "Workload", "Against", "Ratio (rounds)")
	empty := m.Len()
	for _, r := range results {
		if r.Failure != "" {
			m.row("`"+r.Name+"`", r.Title, r.Against, string(Failed))
		}
	}
	for _, r := range lowestFirst(results) {
		if r.Ratio() < levelBelow && !r.AgainstItself {
			m.row("`"+r.Name+"`", r.Title, r.Against, r.ratioText())
		}
	}
	if m.Len() == empty {
		return fmt.Sprintf("No measured row is under %s.\n", times(levelBelow))
	}
	return m.String()
}

func settings(results []Result) string {
	if len(results) == 0 {
		return notMeasured
	}
	m := newTable("Command", "Date", "Machine", "Versions")
	seen := map[Setting]bool{}
	for _, r := range results {
		if s := r.Setting; !seen[s] {
			seen[s] = true
			m.row("`"+s.Command+"`", s.Date, s.Machine, s.Versions)
		}
	}
	return m.String()
}
