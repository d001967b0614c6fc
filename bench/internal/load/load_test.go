package load

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nsq/bench/internal/payload"
	"nsq/internal/protocol"
)

// deliver serves one consumer with the given bodies, as an nsqd would.
func deliver(t *testing.T, bodies [][]byte) Target {
	return deliverAndThen(t, bodies, func(*bufio.Reader, io.Writer) {})
}

func deliverAndThen(t *testing.T, bodies [][]byte, then func(*bufio.Reader, io.Writer)) Target {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var server sync.WaitGroup
	t.Cleanup(func() { listener.Close(); server.Wait() })
	server.Go(func() {
		c, err := listener.Accept()
		if err != nil {
			return
		}
		defer c.Close()
		r := bufio.NewReader(c)
		r.ReadString('}') // IDENTIFY
		c.Write(protocol.AppendFrame(nil, protocol.FrameResponse, "{}"))
		r.ReadString('\n') // SUB
		frames := protocol.AppendFrame(nil, protocol.FrameResponse, protocol.OK)
		for id, body := range bodies {
			frames = protocol.AppendFrame(frames, protocol.FrameMessage, fmt.Sprintf("--time--\x00\x01%016x%s", id, body))
		}
		c.Write(frames)
		then(r, c)
		io.Copy(io.Discard, r)
	})
	return Target{TCP: listener.Addr().String()}
}

func TestConsumeFailsUnlessEachMessageArrivesIntact(t *testing.T) {
	t.Parallel()
	flow := Flow{Messages: 3, Size: 16}
	bodies := flow.Bodies()
	body := func(n uint32) []byte { return bodies.Append(nil, n) }
	for want, delivered := range map[string][][]byte{
		"":                  {body(2), body(0), body(1)},
		"damaged body":      {body(0), body(1)[:15], body(2)},
		"arrived twice":     {body(0), body(0), body(2)},
		"was not published": {body(0), body(3), body(2)},
		"never arrived":     {body(0), body(2)},
	} {
		r := newRun(flow, deliver(t, delivered), Untimed)
		if len(delivered) < flow.Messages {
			r.patience = patience / 60 // a loss shows only as a wait
		}
		if err := r.do(t.Context(), false, true); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBatchesCoverEachTopicsNumbersOnce(t *testing.T) {
	flow := Flow{Messages: 1000, Topics: 7, Batch: 30}.Complete()
	var tallies []*payload.Tally
	for topic := range flow.Topics {
		tallies = append(tallies, payload.NewTally(uint32(topic*flow.perTopic()), flow.perTopic()))
	}
	for i := range flow.batches() {
		b := flow.batch(i)
		for n := range uint32(b.count) {
			if err := tallies[b.topic].Mark(b.first + n); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, tally := range tallies {
		if err := tally.Audit(); err != nil {
			t.Error(err)
		}
	}
}

func TestChosenPicksItsShare(t *testing.T) {
	for share, want := range map[float64]int{0: 0, 0.01: 100, 0.5: 5000, 1: 10_000} {
		got := 0
		for n := range uint32(10_000) {
			if chosen(n, share) {
				got++
			}
		}
		if slack := min(want, 10_000-want, 5); got < want-slack || got > want+slack {
			t.Errorf("share %v picks %d of 10,000", share, got)
		}
	}
}

type stops []int

func (*stops) Start()       {}
func (s *stops) Stop(n int) { *s = append(*s, n) }

func TestProgressStopsTheClockOnceNearTheEnd(t *testing.T) {
	var clock stops
	progress := Flow{Messages: 50_000, Channels: 2}.Complete().newProgress(clock.Stop)
	for range 200 {
		progress.add(500)
	}
	if len(clock) != 1 || clock[0] != 99_000 {
		t.Errorf("stopped at %v, want once at 99000", clock)
	}
}

type onStop func()

func (onStop) Start()     {}
func (f onStop) Stop(int) { f() }

func TestTheClockOfREQsRunsUntilNSQDHasHandledThem(t *testing.T) {
	flow := Flow{Messages: 1, Requeued: 1, TimeRequeues: true}
	var handled atomic.Bool
	to := deliverAndThen(t, [][]byte{flow.Bodies().Append(nil, 0)}, func(r *bufio.Reader, w io.Writer) {
		r.ReadString('\n') // RDY
		req, _ := r.ReadString('\n')
		touch, _ := r.ReadString('\n')
		handled.Store(strings.HasPrefix(req, "REQ ") && strings.HasPrefix(touch, "TOUCH "))
		w.Write(protocol.AppendFrame(nil, protocol.FrameError, "E_TOUCH_FAILED"))
	})
	ctx, end := context.WithCancelCause(t.Context())
	err := flow.Consume(ctx, to, onStop(func() { end(fmt.Errorf("handled: %t", handled.Load())) }))
	if err == nil || err.Error() != "handled: true" {
		t.Errorf("the clock stopped with %v", err)
	}
}

// A lossyBroker delivers only message 0.
type lossyBroker struct{ Broker }

func (lossyBroker) Consumer(ctx context.Context, _ string, finished func([]uint32) error) (Worker, error) {
	return func() error {
		err := finished([]uint32{0})
		<-ctx.Done()
		return err
	}, nil
}

func TestAnotherBrokersLossFailsTheRun(t *testing.T) {
	r := newRun(Flow{Messages: 2}, Target{Broker: lossyBroker{}}, Untimed)
	r.patience = time.Millisecond
	if err := r.do(t.Context(), false, true); err == nil || !strings.Contains(err.Error(), "1 of 2 messages never arrived") {
		t.Errorf("got %v", err)
	}
}
