package suite

import (
	"time"

	"nsq/bench/internal/proc"
	"nsq/bench/internal/report"
)

// A meter times a piece of work, and charges it with one process's CPU and
// memory.
type meter struct {
	process   *proc.Process // may be set after Start, for one that is started on the clock
	before    func()
	deliver   func(report.Sample, time.Duration, int)
	start     time.Time
	cpu, ours time.Duration
}

// meter returns a meter that also profiles the daemon, if that is wanted.
func (d *daemon) meter(row int) *meter {
	m := d.t.meter(row, d.Process)
	m.before = func() { d.t.profile(row, d) }
	return m
}

// meter returns a meter that records a row: operations a second if the row's
// unit is a rate, and otherwise the time for one, in ms.
func (t *trial) meter(row int, p *proc.Process) *meter {
	m := &meter{process: p, before: func() {}}
	m.deliver = func(s report.Sample, elapsed time.Duration, operations int) {
		s.Value = float64(operations) / elapsed.Seconds()
		if row < len(t.rows) && t.rows[row].Unit == milliseconds {
			s.Value = 1000 / s.Value
		}
		t.record(row, s)
	}
	return m
}

func (m *meter) Start() {
	m.before()
	if m.process != nil {
		m.cpu = m.process.Usage().CPU
	}
	m.ours, m.start = proc.OwnCPU(), time.Now()
}

func (m *meter) Stop(operations int) {
	elapsed, ours := time.Since(m.start), proc.OwnCPU()
	usage := m.process.Usage()
	m.deliver(report.Sample{
		CPU:       float64(usage.CPU-m.cpu) / float64(operations),
		ClientCPU: float64(ours-m.ours) / float64(operations),
		Peak:      float64(usage.Peak),
	}, elapsed, operations)
}

// time measures work that is so many operations.
func (m *meter) time(operations int, work func() error) error {
	m.Start()
	if err := work(); err != nil {
		return err
	}
	m.Stop(operations)
	return nil
}
