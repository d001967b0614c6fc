package load

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"nsq/bench/internal/payload"
	"nsq/internal/protocol"
)

// deliver serves one consumer with the given bodies, as an nsqd would.
func deliver(t *testing.T, bodies [][]byte) Target {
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
	progress := Flow{Messages: 50_000, Channels: 2}.Complete().NewProgress(&clock)
	for range 200 {
		progress.Add(500)
	}
	if len(clock) != 1 || clock[0] != 99_000 {
		t.Errorf("stopped at %v, want once at 99000", clock)
	}
}
