// Package proc runs the programs under measurement, and reads what they cost.
package proc

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"time"
)

// Usage is what a process has cost. Only Linux tells it for a running process;
// elsewhere it is zero.
type Usage struct {
	CPU            time.Duration
	Resident, Peak int64 // bytes of memory
}

// A Process is a started program. Its starter must call Kill or Stop.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
	err    error // set before exited is closed
	peak   int64
}

// Start starts cmd with its log in a new file of dir. A file costs the program
// the same whether or not we read it, unlike a pipe.
func Start(cmd *exec.Cmd, dir string) (*Process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(cmd.Path)+".*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// Listener waits until an NSQ daemon logs where it serves a protocol: TCP,
// HTTP or HTTPS.
func (p *Process) Listener(ctx context.Context, protocol string) (string, error) {
	return p.AwaitLog(ctx, regexp.MustCompile(protocol+`: listening on (\S+)`))
}

// AwaitLog waits for a log line that matches, and returns its first group.
func (p *Process) AwaitLog(ctx context.Context, pattern *regexp.Regexp) (found string, err error) {
	log, err := os.Open(p.log)
	if err != nil {
		return "", err
	}
	defer log.Close()
	var unread []byte
	err = poll(ctx, finePause, func() (bool, error) {
		more, err := io.ReadAll(log)
		if err != nil {
			return false, err
		}
		unread = append(unread, more...)
		whole := bytes.LastIndexByte(unread, '\n') + 1
		if match := pattern.FindSubmatch(unread[:whole]); match != nil {
			found = string(match[1])
			return true, nil
		}
		unread = unread[whole:]
		return false, p.Alive()
	})
	return found, err
}

// Alive returns an error, with the end of the log, if the process has exited.
func (p *Process) Alive() error {
	if p.running() {
		return nil
	}
	log, _ := os.ReadFile(p.log) // the exit is the news; the log is a courtesy
	return fmt.Errorf("%s ended with %s: %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, lastWords(log))
}

// lastWords picks the end of a log, or the start of a Go crash report in it.
func lastWords(log []byte) []byte {
	const room = 1000
	from := max(0, len(log)-room)
	if at := regexp.MustCompile(`(?m)^(panic|fatal error): `).FindIndex(log); at != nil {
		from = at[0]
	}
	return bytes.TrimSpace(log[from:min(len(log), from+room)])
}

func (p *Process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Usage reads the cost so far. After an exit, Peak is the last one read: the
// kernel's own final figure includes the memory of the parent.
func (p *Process) Usage() Usage {
	if !p.running() {
		return Usage{CPU: p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime(), Peak: p.peak}
	}
	u := readUsage(p.cmd.Process.Pid)
	p.peak = max(p.peak, u.Peak)
	u.Peak = p.peak
	return u
}

// OwnCPU is the CPU time that this process has used.
func OwnCPU() time.Duration { return readCPU(os.Getpid()) }

// Wait waits for the process to exit, and fails unless its status is 0.
func (p *Process) Wait(ctx context.Context) error {
	for start := time.Now(); ; {
		p.Usage()
		select {
		case <-p.exited:
			if p.err != nil {
				return p.Alive()
			}
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval(start, coarsePause)):
		}
	}
}

// Settle waits for the process's background work to die down, so that it is not
// charged to what is measured next.
func (p *Process) Settle() {
	const step, limit = 100 * time.Millisecond, 10 * time.Second
	for range limit / step {
		before := p.Usage().CPU
		time.Sleep(step)
		if p.Usage().CPU-before < step/10 {
			return
		}
	}
}

// Stop asks for a clean stop and waits for it.
func (p *Process) Stop(ctx context.Context) error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.Wait(ctx)
}

// Kill ends the process, if it still runs, and waits for it.
func (p *Process) Kill() {
	p.cmd.Process.Kill() // fails only when it has already exited
	<-p.exited
}
