package suite

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"nsq/bench/internal/load"
	"nsq/bench/internal/proc"
	"nsq/bench/internal/report"
)

// tools times each tool with its own side's nsqd, from the tool's start. CPU
// and memory are the tool's.
func tools(messages int, size string) []scenario {
	w := batches(messages)
	tool := func(name, title string, target float64, run func(*trial) error) scenario {
		g := report.Goal{Floor: 1, Target: target}
		if messages <= 1000 {
			g.Target = 0 // starting the process and the last flush are most of the job
		}
		return measured(run, rate(name+"-"+size, fmt.Sprintf("%s, %d messages", title, messages), g))
	}
	all := []scenario{
		tool("to_nsq", "to_nsq", 20, w.toNSQ),
		tool("nsq_to_nsq", "nsq_to_nsq", 3, w.nsqToNSQ),
		tool("nsq_to_file", "nsq_to_file", 2, w.nsqToFile(false)),
		tool("nsq_to_file-gzip", "nsq_to_file `--gzip`", 2, w.with(func(w *workload) { w.Text = true }).nsqToFile(true)),
		tool("nsq_tail", "nsq_tail", 2, w.nsqTail),
		tool("nsq_to_http", "nsq_to_http", 1, w.nsqToHTTP),
	}
	if messages <= 1000 {
		all = append(all, measured(w.nsqStat, duration("nsq_stat", "nsq_stat, one poll", goal(1, 0))))
	}
	return all
}

// timeTool starts a tool and records the time until done returns as row 0.
func (t *trial) timeTool(cmd *exec.Cmd, operations int, done func(*proc.Process) error) (*proc.Process, error) {
	m := t.meter(0, nil)
	err := m.time(operations, func() (err error) {
		if m.process, err = t.start(cmd); err != nil {
			return err
		}
		return done(m.process)
	})
	return m.process, err
}

func (t *trial) timeToExit(cmd *exec.Cmd, operations int) error {
	_, err := t.timeTool(cmd, operations, func(p *proc.Process) error { return p.Wait(t.ctx) })
	return err
}

// timeToDrained times a consumer until it has finished every message, and then
// stops it.
func (s *stage) timeToDrained(t *trial, program string, args ...string) error {
	tool, err := t.timeTool(s.consumer(t, program, args...), s.Messages, s.nsqd.awaitDrained)
	if err != nil {
		return err
	}
	return tool.Stop(t.ctx)
}

// consumer prepares a consuming tool. Its row runs to the last message, which
// NSQ 1.3 holds until its output buffer times out, so both sides ask for the
// shortest time-out that nsqd allows by default.
func (s *stage) consumer(t *trial, program string, args ...string) *exec.Cmd {
	return t.command(program, append(args, "--consumer-opt=output_buffer_timeout,25ms",
		"--nsqd-tcp-address="+s.to.TCP, "--topic="+load.Topic(0), "--channel="+load.Channel(0))...)
}

func (w workload) toNSQ(t *trial) error {
	s, err := w.prepare(t)
	if err != nil {
		return err
	}
	input, err := t.scratchFile()
	if err != nil {
		return err
	}
	lines, bodies := bufio.NewWriter(input), s.Bodies()
	for n := range uint32(s.Messages) {
		lines.Write(append(bodies.Append(lines.AvailableBuffer(), n), '\n')) // Flush reports an error
	}
	flushErr := lines.Flush()
	if _, err := input.Seek(0, io.SeekStart); err != nil || flushErr != nil {
		return errors.Join(flushErr, err)
	}

	cmd := t.command("to_nsq", "--nsqd-tcp-address="+s.to.TCP, "--topic="+load.Topic(0))
	cmd.Stdin = input
	if err := t.timeToExit(cmd, s.Messages); err != nil {
		return err
	}
	return s.drain(t, 1)
}

func (w workload) nsqToNSQ(t *trial) error {
	source, err := w.fill(t)
	if err != nil {
		return err
	}
	destination, err := w.prepare(t)
	if err != nil {
		return err
	}
	if err := source.timeToDrained(t, "nsq_to_nsq", "--destination-nsqd-tcp-address="+destination.to.TCP); err != nil {
		return err
	}
	return destination.drain(t, 1)
}

func (w workload) nsqToFile(compress bool) func(*trial) error {
	return func(t *trial) error {
		s, err := w.fill(t)
		if err != nil {
			return err
		}
		// By default NSQ 1.3's tool waits 30 s to sync its last messages.
		dir := filepath.Join(t.dir, "output")
		if err := s.timeToDrained(t, "nsq_to_file", "--output-dir="+dir, "--sync-interval=25ms", "--gzip="+strconv.FormatBool(compress)); err != nil {
			return err
		}
		files, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		sink := newSink(s.Flow)
		for _, file := range files {
			if err := sink.takeFile(filepath.Join(dir, file.Name()), compress); err != nil {
				return err
			}
		}
		return sink.audit()
	}
}

func (w workload) nsqTail(t *trial) error {
	s, err := w.fill(t)
	if err != nil {
		return err
	}
	output, err := t.scratchFile()
	if err != nil {
		return err
	}
	cmd := s.consumer(t, "nsq_tail", "-n="+strconv.Itoa(s.Messages))
	cmd.Stdout = output
	if err := t.timeToExit(cmd, s.Messages); err != nil {
		return err
	}
	sink := newSink(s.Flow)
	return errors.Join(sink.takeFile(output.Name(), false), sink.audit())
}

func (w workload) nsqToHTTP(t *trial) error {
	s, err := w.fill(t)
	if err != nil {
		return err
	}
	sink := newSink(s.Flow)
	url := t.serve(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails its check
		sink.take(body)
	})
	if err := s.timeToDrained(t, "nsq_to_http", "--post="+url); err != nil {
		return err
	}
	return sink.audit()
}

// nsqStat times polls with next to no pause between them.
func (w workload) nsqStat(t *trial) error {
	const rows = 400
	s, err := w.fill(t)
	if err != nil {
		return err
	}
	output, err := t.scratchFile()
	if err != nil {
		return err
	}
	cmd := t.command("nsq_stat", "--nsqd-http-address="+s.to.HTTP, "--topic="+load.Topic(0),
		"--channel="+load.Channel(0), "--interval=1ns", "--count="+strconv.Itoa(rows))
	cmd.Stdout = output
	if err := t.timeToExit(cmd, rows+1); err != nil { // the first poll gives no row
		return err
	}
	table, err := os.ReadFile(output.Name())
	if err != nil {
		return err
	}
	// No rates, and every message both in the depth and in the count.
	right := regexp.MustCompile(fmt.Sprintf(`(?m)^ +0 +0 \| +%d .* %[1]d +0$`, s.Messages))
	if got := len(right.FindAll(table, -1)); got != rows {
		return fmt.Errorf("nsq_stat printed %d right rows in place of %d: %.400s", got, rows, table)
	}
	return nil
}
