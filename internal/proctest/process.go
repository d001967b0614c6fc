package proctest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// shownLogBytes is how much of the end of a log a failed test shows.
const shownLogBytes = 8 << 10

// A Process is a started program. It is killed when the test ends, and its log
// is shown if the test failed. A data race in it fails the test.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr Buffer
	exited         chan struct{}
}

// Command prepares a program (see [Build]) for [StartCommand], so that a test
// can set its input, environment or directory first.
func Command(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Build(t, program), args...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

// Start starts a program. [Process.Addr] waits until it listens.
func Start(t testing.TB, program string, args ...string) *Process {
	t.Helper()
	return StartCommand(t, Command(t, program, args...))
}

// StartCommand starts cmd, collecting its stderr and, unless set, its stdout.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	cmd.Stderr = &p.stderr
	cmd.WaitDelay = time.Second // for a Stdin that never ends
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		cmd.Wait() // the outcome is read from ProcessState
	}()
	t.Cleanup(p.cleanUp)
	return p
}

func (p *Process) cleanUp() {
	p.Kill()
	log := p.Log()
	if _, report, raced := strings.Cut(log, "WARNING: DATA RACE"); raced {
		p.t.Errorf("data race in %s:%s", p.name(), report[:min(len(report), shownLogBytes)])
	} else if p.t.Failed() {
		p.t.Logf("log of %s %s:\n%s", p.name(), strings.Join(p.cmd.Args[1:], " "), log[max(0, len(log)-shownLogBytes):])
	}
}

func (p *Process) name() string { return filepath.Base(p.cmd.Path) }

// Pid returns the process ID.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Log returns what the process has written to stderr so far.
func (p *Process) Log() string { return p.stderr.String() }

// Stdout returns what the process has written to stdout so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Addr waits for the listener of a kind, "TCP", "HTTP" or "HTTPS", and returns
// its real address.
func (p *Process) Addr(kind string) string {
	p.t.Helper()
	return p.WaitLog(kind + `: listening on ([^\s"]+)[\s"]`)[1]
}

// WaitLog waits until the log matches a regular expression, and returns the
// first match and its groups. It ends the test if the process exits first.
func (p *Process) WaitLog(pattern string) (match []string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	Eventually(p.t, p.name()+" to log "+pattern, func() bool {
		exited := p.Exited()
		match = re.FindStringSubmatch(p.Log())
		return match != nil || exited
	})
	if match == nil {
		p.t.Fatalf("%s ended (%v) without logging %s", p.name(), p.cmd.ProcessState, pattern)
	}
	return match
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end and returns its exit code, or -1 if a
// signal killed it.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, p.name()+" to exit", p.Exited)
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends sig to the process.
func (p *Process) Signal(sig os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.t.Fatalf("signal %s: %v", p.name(), err)
	}
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the process as kill -9 does, if it still runs, and waits for it.
func (p *Process) Kill() {
	p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}
