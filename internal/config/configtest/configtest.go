// Package configtest checks that the manual and the example files agree with a
// daemon's options.
package configtest

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"nsq/internal/config"
)

var flagRow = regexp.MustCompile("(?m)^\\| *`--([a-z0-9-]+)` *\\|([^|]*)\\|.*$")

// CheckFlagTable checks the rows of a Markdown file that start with a flag:
//
//	| `--msg-timeout` | `1m` | meaning |
//
// Each flag has such a row and each row a flag. A default that is not the zero
// value stands in the second column: exactly if that is a code span, or else
// in words, for one that depends on the machine. A TOML key that does not follow
// from the flag's name appears in the row too.
func CheckFlagTable(t testing.TB, path string, defaults any) {
	t.Helper()
	page := read(t, path)
	flags := config.Flags(defaults)
	listed := make(map[string]bool)
	for _, row := range flagRow.FindAllStringSubmatch(page, -1) {
		name, cell := row[1], strings.TrimSpace(row[2])
		i := slices.IndexFunc(flags, func(o config.Option) bool { return o.Flag == name })
		if i < 0 {
			t.Errorf("%s lists --%s, which does not exist", path, name)
			continue
		}
		o := flags[i]
		listed[name] = true
		if !showsDefault(cell, o.Text()) {
			t.Errorf("%s gives --%s the default %q, but it is %q", path, name, cell, o.Text())
		}
		if o.Key != "" && o.Key != strings.ReplaceAll(name, "-", "_") && !strings.Contains(row[0], "`"+o.Key+"`") {
			t.Errorf("%s does not say that the key of --%s is %s", path, name, o.Key)
		}
	}
	for _, o := range flags {
		if !listed[o.Flag] {
			t.Errorf("%s has no row for --%s", path, o.Flag)
		}
	}
}

func showsDefault(cell, want string) bool {
	span, isCode := strings.CutPrefix(cell, "`")
	if !isCode {
		return cell != "" || slices.Contains([]string{"", "0", "0s", "false"}, want)
	}
	got, _, _ := strings.Cut(span, "`")
	if d, err := time.ParseDuration(got); err == nil && d.String() == want {
		return true
	}
	return got == want
}

// CheckExample checks that a config file loads without a warning and has every
// key, set or commented out. It loads the file into defaults.
func CheckExample(t testing.TB, path string, defaults any) {
	t.Helper()
	c, err := config.Load(defaults, []string{"--config", path})
	if err != nil {
		t.Fatal(err)
	}
	for _, warning := range c.Warnings {
		t.Error(warning)
	}
	example := read(t, path)
	for _, o := range config.Options(defaults) {
		if o.Key != "" && !o.Deprecated && !regexp.MustCompile(`(?m)^[# ]*(`+o.Key+` *=|\[+`+o.Key+`\])`).MatchString(example) {
			t.Errorf("%s lacks %s", path, o.Key)
		}
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
