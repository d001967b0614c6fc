// Package proctest runs this module's programs as real processes, for tests.
//
//	lookupd := proctest.Start(t, "nsqlookupd", "--tcp-address=127.0.0.1:0", "--http-address=127.0.0.1:0")
//	url := "http://" + lookupd.Addr("HTTP")
//	proctest.Eventually(t, "the topic to be listed", func() bool { ... })
//	if code := lookupd.Stop(); code != 0 { ... }
//
// A package that starts programs calls [Main] from its TestMain. Any test may
// use [Eventually] and [Buffer] without that.
package proctest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	binDir string
	builds sync.Map // program → func() (path string, err error)
)

// Main runs the tests and then removes the programs that they built.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "nsq-bin-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binDir = dir
	m.Run()
}

// Build returns the path of a program, building it on first use. The program
// is a directory of apps/, such as "nsqd", or a path from the module's root,
// such as "bench/bench_reader". It has the race detector if the test has.
func Build(t testing.TB, program string) string {
	t.Helper()
	if binDir == "" {
		t.Fatal("TestMain must call proctest.Main")
	}
	once, _ := builds.LoadOrStore(program, sync.OnceValues(func() (string, error) { return build(program) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(program string) (string, error) {
	pkg := "nsq/" + program
	if !strings.Contains(program, "/") {
		pkg = "nsq/apps/" + program
	}
	path := filepath.Join(binDir, filepath.Base(program))
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	args := []string{"build", "-buildvcs=false", "-ldflags=-w", "-o", path}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, pkg)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}
