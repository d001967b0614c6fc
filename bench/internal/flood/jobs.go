package flood

import (
	"sync"
	"sync/atomic"
	"time"

	"nsq/bench/internal/wire"
)

// A Writer sends one MPUB of zero-filled bodies at a time.
type Writer struct {
	Topic           string
	Size, BatchSize int
	Limit           int64 // messages over all connections; 0 is no limit

	claimed atomic.Int64
}

// ReachedLimit reports whether Limit ended the run.
func (w *Writer) ReachedLimit() bool { return w.Limit > 0 && w.claimed.Load() > w.Limit }

func (w *Writer) prepare(*wire.Conn) error { return nil }

func (w *Writer) run(c *wire.Conn) (Result, error) {
	command, mark := wire.BeginMPUB(nil, w.Topic, w.BatchSize)
	body := make([]byte, w.Size)
	for range w.BatchSize {
		command = wire.AppendBody(command, body)
	}
	wire.EndBody(command, mark)

	result := Result{Start: time.Now()}
	for w.Limit == 0 || w.claimed.Add(int64(w.BatchSize)) <= w.Limit {
		if _, err := c.Call(command); err != nil {
			return result, err
		}
		result.Messages += int64(w.BatchSize)
		result.End = time.Now()
	}
	return result, nil
}

// A Reader finishes every message. Its clock stops at the last one, so that a
// backlog that runs out does not cap the rate.
type Reader struct {
	Topic, Channel string
	RDY            int
	// Drained, if set, is called when messages have come and then stopped
	// coming on every connection.
	Drained func()

	mu      sync.Mutex // guards silence
	silence *time.Timer
}

// drainedAfter is well above the 250 ms for which nsqd may hold messages back.
const drainedAfter = time.Second

func (r *Reader) prepare(c *wire.Conn) error { return c.Subscribe(r.Topic, r.Channel) }

func (r *Reader) run(c *wire.Conn) (Result, error) {
	result := Result{Start: time.Now()}
	if err := c.Ready(r.RDY); err != nil {
		return result, err
	}
	for {
		n, err := c.FinishNext()
		if err != nil {
			return result, err
		}
		result.Messages += int64(n)
		result.End = time.Now()
		r.noteActivity()
	}
}

func (r *Reader) noteActivity() {
	if r.Drained == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.silence == nil {
		r.silence = time.AfterFunc(drainedAfter, r.Drained)
	}
	r.silence.Reset(drainedAfter)
}
