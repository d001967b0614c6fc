package suite

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nsq/bench/internal/report"
	"nsq/internal/proctest"
)

func everything() Config {
	return Config{Suites: Names(), Rows: regexp.MustCompile(""), Rounds: 3, Scale: 1, Draws: 3}
}

// Saved results merge by name, so a name that is used twice would lose a row.
func TestRowNamesAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, row := range everything().List() {
		if seen[row.Name] {
			t.Errorf("two rows are named %s", row.Name)
		}
		seen[row.Name] = true
	}
}

func TestTheManualHasATableForEachSuite(t *testing.T) {
	page, err := os.ReadFile("../../../docs/performance.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range Names() {
		if marker := "<!-- compare: " + name + " -->"; !strings.Contains(string(page), marker) {
			t.Errorf("there is no %s", marker)
		}
	}
}

func TestASeedNamesItsWorkloads(t *testing.T) {
	titles := func(seed uint64, draws int) (titles []string) {
		for _, s := range random(Config{Seed: seed, Draws: draws}) {
			titles = append(titles, s.rows[0].Title)
		}
		return titles
	}
	if first := titles(7, 3); !slices.Equal(first, titles(7, 10)[:3]) || slices.Equal(first, titles(8, 3)) {
		t.Errorf("seed 7 gives %q, then %q; seed 8 gives %q", first, titles(7, 10), titles(8, 3))
	}
}

func TestSidesTakeTurnsUntilOneFailsAndLeaveNothing(t *testing.T) {
	c := everything()
	c.Baseline, c.Candidate, c.Data, c.Rounds = "old", "new", t.TempDir(), 5
	var turns []string
	results := c.measure(t.Context(), measured(func(trial *trial) error {
		if turns = append(turns, trial.side.nsqd); len(turns) == 6 {
			return errors.New("lost one")
		}
		trial.record(0, report.Sample{Value: 1})
		_, err := trial.scratchFile()
		return err
	}, rate("row", "", ahead)))

	if got := strings.Join(turns, " "); got != "old new new old old new" {
		t.Errorf("the turns were %s", got)
	}
	if r := results[0]; r.Failure != "candidate: lost one" || r.Ratio() != 0 {
		t.Errorf("got %+v, want a failure and no ratio", r)
	}
	if left, err := os.ReadDir(c.Data); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestMain(m *testing.M) { proctest.Main(m) }

func tiny(t *testing.T, rows string) Config {
	c := everything()
	c.Candidate, c.Data, c.Rounds, c.Scale = proctest.Build(t, "nsqd"), t.TempDir(), 1, 0.002
	c.Rows = regexp.MustCompile("^(" + rows + ")$")
	return c
}

// One tiny row for each kind of client and each way of running a workload.
func TestRowsRunOnOurNSQD(t *testing.T) {
	t.Parallel()
	c := tiny(t, `core/(memory-.ub|http-mpub|latency)|tail/1k-unbuffered-p99|`+
		`features/(deflate|https|go-nsq-tls-snappy|connect-auth|dpub-10k|req-10k)|daemons/(stats-json-50|metrics-50|start-10MB)`)
	measured := 0
	for r := range c.Run(t.Context()) {
		measured++
		samples := 1
		if r.Name == "daemons/start-10MB" {
			samples = quickRestarts
		}
		if r.Failure != "" || len(r.Candidate) != samples || r.Candidate[0].Value <= 0 {
			t.Errorf("%s gave %+v %s", r.Name, r.Candidate, r.Failure)
		}
	}
	if measured != 14 {
		t.Errorf("measured %d rows, want 14", measured)
	}
}

func TestADelayThatIsCutShortFailsItsRow(t *testing.T) {
	t.Parallel()
	c := tiny(t, "")
	w := c.deferred(10_000)
	w.Deferred = 0 // as if nsqd took each DPUB for a PUB
	if r := c.measure(t.Context(), measured(w.delayed, rate("row", "", ahead)))[0]; !strings.Contains(r.Failure, "0 of 20 messages are deferred") {
		t.Errorf("the failure is %q", r.Failure)
	}
}

func TestAReplyMustListEveryTopicAndChannel(t *testing.T) {
	for reply, whole := range map[string]bool{
		`[t0] [c0] [c1] [t1] [c0] [c1]`:  true,
		`[t0] [c0] [c1] [c1] [t1] [c1]`:  false,
		`"topics" t0 c0 c1 t0 c0 c1 t10`: false,
	} {
		if err := lists(2, 2)([]byte(reply)); (err == nil) != whole {
			t.Errorf("%s: got %v", reply, err)
		}
	}
}
