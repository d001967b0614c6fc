package suite

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"nsq/bench/internal/proc"
	"nsq/bench/internal/report"
)

// trialLimit only keeps a hung program from hanging compare.
const trialLimit = 15 * time.Minute

// A trial is one side's turn at a scenario. It owns the scratch directory and
// the processes, and leaves neither behind.
type trial struct {
	Config
	ctx  context.Context
	rows []report.Row
	side *side
	dir  string

	processes []*proc.Process
	cleanups  []func()
	profiler  profiler
}

func runTrial(ctx context.Context, c Config, rows []report.Row, s *side) (err error) {
	dir, err := os.MkdirTemp(c.Data, "compare-")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	t := &trial{Config: c, ctx: ctx, rows: rows, side: s, dir: dir}
	defer func() { err = errors.Join(err, t.close()) }()

	runtime.GC() // of the last trial's garbage, now and not on the clock
	if err = s.run(t); err == nil {
		t.logUnprofiled()
		return t.profiler.wait()
	}
	cancel()
	t.profiler.wait() // its error is only that it was cut short
	if len(t.processes) > 0 {
		err = errors.Join(err, t.processes[0].Alive())
	}
	return err
}

func (t *trial) close() error {
	for _, p := range t.processes {
		p.Kill()
	}
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	if err := os.RemoveAll(t.dir); err != nil {
		return err
	}
	// Commit the removal, so that the next trial's first sync does not pay for it.
	parent, err := os.Open(filepath.Dir(t.dir))
	if err != nil {
		return err
	}
	parent.Sync() // not every system can sync a directory
	return parent.Close()
}

// scaled applies the scale to a number of messages.
func (t *trial) scaled(n int) int { return max(1, int(float64(n)*t.Scale)) }

// command names a program of this side.
func (t *trial) command(program string, args ...string) *exec.Cmd {
	if program == "nsqd" {
		return exec.Command(t.side.nsqd, args...)
	}
	return exec.Command(filepath.Join(filepath.Dir(t.side.nsqd), program), args...)
}

func (t *trial) start(cmd *exec.Cmd) (*proc.Process, error) {
	p, err := proc.Start(cmd, t.dir)
	if err == nil {
		t.processes = append(t.processes, p)
	}
	return p, err
}

// record keeps a sample for a row, if the scenario has that row.
func (t *trial) record(row int, s report.Sample) {
	if row < len(t.rows) {
		t.side.samples[row] = append(t.side.samples[row], s)
	}
}

// serve runs an HTTP server on loopback until the trial ends, and returns its URL.
func (t *trial) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.cleanups = append(t.cleanups, server.Close)
	return server.URL
}

// scratchFile creates a file that is closed when the trial ends.
func (t *trial) scratchFile() (*os.File, error) {
	f, err := os.CreateTemp(t.dir, "lines-")
	if err == nil {
		t.cleanups = append(t.cleanups, func() { f.Close() })
	}
	return f, err
}
