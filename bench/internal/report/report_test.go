package report

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func samples(cpu float64, values ...float64) []Sample {
	var s []Sample
	for _, v := range values {
		s = append(s, Sample{Value: v, CPU: cpu})
	}
	return s
}

// result is three times as fast as its baseline, at half the CPU.
func result(name string, goal Goal) Result {
	return Result{
		Row:      Row{Name: name, Title: "a <b> | c", Unit: "msg/s", Goal: goal, Against: NSQ13},
		Baseline: samples(2, 100, 50, 200), Candidate: samples(1, 300, 9000, 100),
	}
}

func TestVerdicts(t *testing.T) {
	latency := func(goal Goal) Result {
		return Result{Row: Row{Unit: "ms", Goal: goal}, Baseline: samples(0, 150), Candidate: samples(0, 3)}
	}
	failed, alone := result("", Goal{Floor: 1}), result("", Goal{Floor: 1})
	failed.Failure, alone.Baseline = "a message was lost", nil
	for _, c := range []struct {
		result Result
		want   Verdict
	}{
		{result("", Goal{Floor: 2, Target: 3, CPU: 2}), Met},
		{result("", Goal{Floor: 2, Target: 3, CPU: 6}), BelowTarget},
		{result("", Goal{Floor: 2, Target: 3.1}), BelowTarget},
		{result("", Goal{Floor: 3.1}), BelowFloor},
		{latency(Goal{Limit: 3, Target: 50}), Met},
		{latency(Goal{Limit: 3, Target: 100}), BelowTarget},
		{latency(Goal{Limit: 2, Target: 50}), BelowFloor},
		{failed, Failed},
		{alone, Unjudged},
	} {
		if got := c.result.Verdict(); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.result, got, c.want)
		}
	}
}

func TestNumbersKeepThreeDigits(t *testing.T) {
	for x, want := range map[float64]string{0: "-", 0.012345: "0.0123", 1234: "1230", 999_999: "1M", 12_345: "12.3k", 5_678_000: "5.68M"} {
		if got := number(x); got != want {
			t.Errorf("%v is %q, want %q", x, got, want)
		}
	}
}

func TestSavedResultsMergeByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	if err := Save(path, []Result{result("core/a", Goal{}), result("core/b", Goal{Floor: 1})}); err != nil {
		t.Fatal(err)
	}
	saved, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	got, err := Merge(saved, result("core/c", Goal{}), result("core/a", Goal{Target: 2}))
	want := []Result{result("core/a", Goal{Target: 2}), result("core/b", Goal{Floor: 1}), result("core/c", Goal{})}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestRewritePageReplacesOnlyMarkedSections(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "page.md")
	page := "# Prose\n"
	for _, name := range []string{"chart", "core", "tail", "shortfalls"} {
		page += "<!-- compare: " + name + " -->stale " + name + "<!-- end -->\nAfter " + name + "\n"
	}
	if err := os.WriteFile(path, []byte(page), 0o666); err != nil {
		t.Fatal(err)
	}
	behind := result("core/behind", Goal{})
	behind.Baseline, behind.Candidate = behind.Candidate, behind.Baseline
	if err := RewritePage(path, []string{"core", "tail"}, []Result{result("core/ahead", Goal{Target: 2}), behind}); err != nil {
		t.Fatal(err)
	}

	rewritten, _ := os.ReadFile(path)
	for text, want := range map[string]int{
		"# Prose\n": 1, "\nAfter ": 4, "stale": 1, "stale tail": 1, "(page.svg)": 1,
		"| `ahead` | a &lt;b> \\| c | msg/s | 100 ±75% | 300 ±1483% | 3× (0.5-180) |": 1,
		"`core/behind`": 1, "`core/ahead`": 0,
	} {
		if got := strings.Count(string(rewritten), text); got != want {
			t.Errorf("%q is there %d times, want %d, in:\n%s", text, got, want, rewritten)
		}
	}
	var svg struct {
		Text []string `xml:"text"`
	}
	drawn, _ := os.ReadFile(filepath.Join(dir, "page.svg"))
	if err := xml.Unmarshal(drawn, &svg); err != nil || !strings.Contains(strings.Join(svg.Text, ";"), "a <b> | c;3×") {
		t.Errorf("the chart says %q, %v", svg.Text, err)
	}
}

func writePage(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSuitesWrittenOneAtATimeGiveTheSamePage(t *testing.T) {
	suites := []string{"core", "tail"}
	var blank string
	for _, name := range append(suites, "chart", "shortfalls", "setting") {
		blank += "<!-- compare: " + name + " --><!-- end -->\n"
	}
	behind := func(name string, value float64) Result {
		r := result(name, Goal{})
		r.Candidate, r.Setting.Command = samples(1, value), "compare -suite "+r.Suite()
		return r
	}
	write := func(runs ...[]Result) string {
		path := writePage(t, blank)
		for _, results := range runs {
			if err := RewritePage(path, suites, results); err != nil {
				t.Fatal(err)
			}
		}
		page, _ := os.ReadFile(path)
		return string(page)
	}
	core, tail := behind("core/a", 90), behind("tail/b", 50)
	if got, want := write([]Result{core}, []Result{behind("tail/old", 10)}, []Result{tail}), write([]Result{core, tail}); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestABadMarkerIsRefusedAndThePageKept(t *testing.T) {
	const good = "<!-- compare: core -->old<!-- end -->"
	for _, page := range []string{"", good + "<!-- compare: cores -->old<!-- end -->", "<!-- compare: chart -->prose" + good} {
		path := writePage(t, page)
		err := RewritePage(path, []string{"core"}, []Result{result("core/a", Goal{})})
		if after, _ := os.ReadFile(path); err == nil || string(after) != page {
			t.Errorf("%q became %q, %v", page, after, err)
		}
	}
}
