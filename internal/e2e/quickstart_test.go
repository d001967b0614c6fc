//go:build unix

package e2e

import (
	"cmp"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
)

// A quickstart is the cluster of make run, on free ports.
type quickstart struct {
	*proctest.Process
	dir     string // stands for the clone: it has build/
	daemons map[string]quickstartDaemon
}

type quickstartDaemon struct {
	pid       int
	http, tcp string
}

// quickstartDir returns a directory whose build/ has the programs.
func quickstartDir(t *testing.T) string {
	dir := t.TempDir()
	err := os.Mkdir(filepath.Join(dir, "build"), 0o755)
	for _, program := range []string{"nsqlookupd", "nsqd", "nsqadmin", "nsq_tail"} {
		err = errors.Join(err, os.Symlink(proctest.Build(t, program), filepath.Join(dir, "build", program)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// quickstartLaunch runs the script behind make run, in a process group as a shell would.
func quickstartLaunch(t *testing.T, dir string) *proctest.Process {
	script, err := filepath.Abs(filepath.Join(repoRoot, "contrib/run.sh"))
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(script, "build", "build/run")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PORTS=free")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := proctest.StartCommand(t, cmd)
	t.Cleanup(func() {
		if !p.Exited() {
			p.Stop() // killing it would orphan the daemons
		}
	})
	return p
}

func quickstartRun(t *testing.T, dir string) quickstart {
	q := quickstart{quickstartLaunch(t, dir), dir, map[string]quickstartDaemon{}}
	proctest.Eventually(t, "the cluster to start", func() bool { return q.Exited() || strings.Contains(q.Stdout(), "Ctrl-C") })
	for _, m := range regexp.MustCompile(`(\w+) +pid (\d+) +http://(\S+)(?:  tcp (\S+))?`).FindAllStringSubmatch(q.Stdout(), -1) {
		pid, _ := strconv.Atoi(m[2])
		q.daemons[m[1]] = quickstartDaemon{pid, m[3], m[4]}
	}
	if len(q.daemons) != 3 {
		t.Fatalf("want three daemons in:\n%s", q.Stdout())
	}
	return q
}

func (q quickstart) wantEnd(t *testing.T, want int) {
	t.Helper()
	if code := q.Wait(); code != want {
		t.Errorf("exit code %d, want %d", code, want)
	}
	for name, d := range q.daemons {
		if syscall.Kill(d.pid, 0) == nil {
			t.Errorf("%s still runs", name)
		}
	}
}

func TestQuickstartReportsADeathAndKeepsTheMessages(t *testing.T) {
	t.Parallel()
	q := quickstartRun(t, quickstartDir(t))
	nsqtest.NewAPI(t, q.daemons["nsqd"].http, nil).Publish("orders", "hello")
	syscall.Kill(q.daemons["nsqd"].pid, syscall.SIGKILL)
	q.WaitLog("nsqd has ended with status")
	q.wantEnd(t, 1)

	q = quickstartRun(t, q.dir)
	if depth := nsqtest.NewAPI(t, q.daemons["nsqd"].http, nil).Topic("orders").Int("depth"); depth != 1 {
		t.Errorf("depth %d after the restart, want 1", depth)
	}
	syscall.Kill(-q.Pid(), syscall.SIGTERM) // as Ctrl-C, but a test run in the background ignores SIGINT
	q.wantEnd(t, 0)
}

func TestQuickstartSaysThatAPortIsTaken(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	dir := quickstartDir(t)
	nsqd := filepath.Join(dir, "build/nsqd")
	wrapper := "#!/bin/sh\nexec '" + proctest.Build(t, "nsqd") + `' "$@" --tcp-address=` + taken.Addr().String()
	if err := errors.Join(os.Remove(nsqd), os.WriteFile(nsqd, []byte(wrapper), 0o755)); err != nil {
		t.Fatal(err)
	}
	p := quickstartLaunch(t, dir)
	p.WaitLog("(?s)nsqd has ended.*" + regexp.QuoteMeta(taken.Addr().String()) + ".*That port is taken")
	if code := p.Wait(); code != 1 {
		t.Errorf("exit code %d, want 1", code)
	}
}

// The sh and go blocks of a page must succeed, and print the text block that follows them.
func TestQuickstartCommandsOfTheManual(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	q := quickstartRun(t, quickstartDir(t))
	freePorts := strings.NewReplacer(
		"127.0.0.1:4150", q.daemons["nsqd"].tcp, "127.0.0.1:4151", q.daemons["nsqd"].http,
		"127.0.0.1:4160", q.daemons["nsqlookupd"].tcp, "127.0.0.1:4161", q.daemons["nsqlookupd"].http,
		"127.0.0.1:4171", q.daemons["nsqadmin"].http)

	for page, text := range repoFiles(t, "README.md", "docs/getting-started.md") {
		var output string
		for _, block := range markdownBlock.FindAllStringSubmatch(text, -1) {
			exempt, language, code := block[1] != "", block[2], freePorts.Replace(block[3])
			switch {
			case exempt:
			case language == "sh":
				output = quickstartOutput(t, q.dir, "sh", "-exc", `curl() { command curl --fail --noproxy '*' "$@"; }`+"\n"+code)
			case language == "go":
				main := filepath.Join(t.TempDir(), "main.go")
				nsqtest.Rewrite(t, main, code)
				output = quickstartOutput(t, repoRoot, "go", "run", main)
			case language == "text" && output != code:
				t.Errorf("%s shows the output\n%sbut it is\n%s", page, code, cmp.Or(output, "empty"))
			}
		}
		if output == "" {
			t.Errorf("the last command of %s printed nothing, or it has none", page)
		}
	}
}

func quickstartOutput(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	p := proctest.StartCommand(t, cmd)
	if code := p.Wait(); code != 0 {
		t.Fatalf("%s: exit code %d", cmd, code)
	}
	return p.Stdout()
}
