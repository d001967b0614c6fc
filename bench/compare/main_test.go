package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nsq/bench/internal/report"
)

func TestFiguresOfOneSideOrUnderAProfileReplaceNoComparison(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "results.json")
	both := report.Result{Row: report.Row{Name: "core/both"}, Baseline: []report.Sample{{Value: 1}}, Candidate: []report.Sample{{Value: 2}}}
	if err := report.Save(saved, []report.Result{both}); err != nil {
		t.Fatal(err)
	}
	nsqd := filepath.Join(t.TempDir(), "nsqd.exe") // never run
	if err := os.WriteFile(nsqd, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"saved with both sides": {"-save", saved, nsqd},
		"-doc needs both sides": {"-doc", "page.md", nsqd},
		"cannot go with -save":  {"-save", saved, "-profile", t.TempDir(), nsqd, nsqd},
	} {
		opts, err := parseFlags(flag.NewFlagSet("compare", flag.ContinueOnError), args)
		if err == nil {
			err = run(t.Context(), opts)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}
