package configtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// recorder keeps the complaints that would fail a test.
type recorder struct {
	testing.TB
	complaints string
}

func (r *recorder) Error(args ...any)                 { r.complaints += fmt.Sprintln(args...) }
func (r *recorder) Errorf(format string, args ...any) { r.Error(fmt.Sprintf(format, args...)) }

func TestChecksFindWhatIsWrong(t *testing.T) {
	type options struct {
		Timeout time.Duration `flag:"timeout" cfg:"patience"`
	}
	const table = "| `--config` | | |\n| `--check-config` | | |\n| `--version` | | |\n"
	for _, tc := range []struct {
		check         func(testing.TB, string, any)
		content, want string
	}{
		{CheckFlagTable, table + "| `--timeout` | `60s` | key `patience` |", ""},
		{CheckFlagTable, table, "no row for --timeout"},
		{CheckFlagTable, table + "| `--timeout` | `1h` | key `patience` |", `but it is "1m0s"`},
		{CheckFlagTable, table + "| `--timeout` | | key `patience` |", `but it is "1m0s"`},
		{CheckFlagTable, table + "| `--timeout` | `1m` | |", "key of --timeout is patience"},
		{CheckFlagTable, table + "| `--gone` | | |", "--gone, which does not exist"},
		{CheckExample, "# patience = '1m'", ""},
		{CheckExample, "", "lacks patience"},
		{CheckExample, "patience = 5", "milliseconds"},
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(tc.content), 0o600); err != nil {
			t.Fatal(err)
		}
		r := &recorder{TB: t}
		tc.check(r, path, &options{Timeout: time.Minute})
		if !strings.Contains(r.complaints, tc.want) || tc.want == "" && r.complaints != "" {
			t.Errorf("%q: got %q, want %q", tc.content, r.complaints, tc.want)
		}
	}
}
