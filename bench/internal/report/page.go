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
const markerStart = "<!-- compare:"

var markedSection = regexp.MustCompile(`(?s)` + markerStart + ` ([\w-]+) -->(.*?)<!-- end -->`)

// RewritePage replaces the marked sections of a Markdown page, and draws its
// chart in an SVG file of the same name. What the page says of a suite that has
// no results stays as it is.
func RewritePage(path string, suites []string, results []Result) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page := string(data)
	unmeasured, err := unmeasuredSuites(page, suites, results)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(results) == 0 {
		return nil
	}

	chartPath, chartLink := strings.TrimSuffix(path, filepath.Ext(path))+".svg", ""
	if core := lowestFirst(inSuite(results, "core")); len(core) > 0 {
		slices.Reverse(core)
		if err := os.WriteFile(chartPath, []byte(chart(core)), 0o666); err != nil {
			return err
		}
		chartLink = fmt.Sprintf("![Ratios to %s on the core workloads](%s)\n", NSQ13, filepath.Base(chartPath))
	}

	page = markedSection.ReplaceAllStringFunc(page, func(section string) string {
		match := markedSection.FindStringSubmatch(section)
		name, old, body := match[1], match[2], ""
		switch name {
		case "chart":
			body = chartLink
		case "setting":
			if len(unmeasured) == 0 {
				old = "" // no figure on the page is from those runs any more
			}
			body = settings(results, linesStarting(old, "| `"))
		case "shortfalls":
			var kept []string
			for _, suite := range unmeasured {
				kept = append(kept, linesStarting(old, "| `"+suite+"/")...)
			}
			body = shortfalls(results, kept)
		default:
			body = table(inSuite(results, name))
		}
		if body == "" {
			return section
		}
		return fmt.Sprintf("%s %s -->\n\n%s\n<!-- end -->", markerStart, name, body)
	})
	return os.WriteFile(path, []byte(page), 0o666)
}

// unmeasuredSuites checks a page's markers, and returns the suites that it has
// a section for and that have no results.
func unmeasuredSuites(page string, suites []string, results []Result) (unmeasured []string, err error) {
	sections := markedSection.FindAllStringSubmatch(page, -1)
	if len(sections) == 0 || len(sections) != strings.Count(page, markerStart) {
		return nil, fmt.Errorf("sections must be marked %s NAME -->, and each end with <!-- end -->", markerStart)
	}
	for _, section := range sections {
		switch name := section[1]; {
		case name == "chart", name == "setting", name == "shortfalls":
		case !slices.Contains(suites, name):
			return nil, fmt.Errorf("the marker %q is not chart, setting, shortfalls or a suite", name)
		case len(inSuite(results, name)) == 0:
			unmeasured = append(unmeasured, name)
		}
	}
	return unmeasured, nil
}

func linesStarting(text, prefix string) []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}
