package publish

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nsqio/go-nsq"

	"nsq/internal/protocol"
)

// A server takes publishes as nsqd does, but is as rude as nsqd may be: after a
// refusal it closes at once, which resets a connection that has unread bytes.
type server struct {
	maxBody, maxMessage int
	maxDepth            int    // 0 for none
	hangUpAt            string // a body that it queues and does not answer

	mu       sync.Mutex
	queued   []string
	commands int
}

func (s *server) start(t *testing.T) *Publisher {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	config := nsq.NewConfig()
	config.WriteTimeout = config.ReadTimeout
	return New(listener.Addr().String(), config)
}

func (s *server) serve(conn net.Conn) {
	defer conn.Close()
	r := bufio.NewReader(conn)
	r.Discard(len(protocol.MagicV2))
	for {
		line, _ := r.ReadString('\n')
		var size uint32
		if binary.Read(r, binary.BigEndian, &size) != nil {
			return
		}
		name, _, _ := strings.Cut(line, " ")
		if name == "MPUB" && int(size) > s.maxBody {
			conn.Write(protocol.AppendFrame(nil, protocol.FrameError, fmt.Sprintf("E_BAD_BODY MPUB body too big %d > %d", size, s.maxBody)))
			return
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(r, data); err != nil {
			return
		}
		var bodies []string
		switch name {
		case "PUB":
			bodies = []string{string(data)}
		case "MPUB":
			for data = data[4:]; len(data) > 0; {
				end := 4 + binary.BigEndian.Uint32(data)
				bodies, data = append(bodies, string(data[4:end])), data[end:]
			}
		}
		for _, body := range bodies {
			if len(body) > s.maxMessage {
				conn.Write(protocol.AppendFrame(nil, protocol.FrameError, fmt.Sprintf("E_BAD_MESSAGE %s message too big %d > %d", name, len(body), s.maxMessage)))
				return
			}
		}
		s.mu.Lock()
		if s.maxDepth > 0 && len(s.queued)+len(bodies) > s.maxDepth {
			s.mu.Unlock()
			conn.Write(protocol.AppendFrame(nil, protocol.FrameError, fmt.Sprintf("E_%s_FAILED %[1]s failed QUEUE_FULL: no room", name)))
			return
		}
		s.queued = append(s.queued, bodies...)
		s.commands++
		s.mu.Unlock()
		if slices.Contains(bodies, s.hangUpAt) {
			return
		}
		conn.Write(protocol.AppendFrame(nil, protocol.FrameResponse, protocol.OK))
	}
}

func (s *server) wantQueued(t *testing.T, want []string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.queued, want) {
		t.Errorf("the server has %d messages, which are not the %d expected in their order", len(s.queued), len(want))
	}
}

func numbered(n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, fmt.Sprintf("%0100d", i))
	}
	return bodies
}

// publishAll returns the outcomes in order, up to the first failure if stopAtFailure.
func publishAll(p *Publisher, bodies []string, stopAtFailure bool) (outcomes []error) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	for group := range slices.Chunk(bodies, 5000) {
		var raw [][]byte
		for _, body := range group {
			raw = append(raw, []byte(body))
		}
		p.Publish("t", raw, func(n int, err error) {
			outcomes = append(outcomes, slices.Repeat([]error{err}, n)...)
			if len(outcomes) == len(bodies) || err != nil && stopAtFailure {
				stop()
			}
		})
	}
	p.Run(ctx)
	return outcomes
}

func TestBatchesShrinkToTheServersLimit(t *testing.T) {
	for maxBody, mostCommands := range map[int]int{5 << 20: 10, 10_000: 220, 50: 2000} {
		s := &server{maxBody: maxBody, maxMessage: 1000}
		bodies := numbered(min(20_000, maxBody*30))
		if err := errors.Join(publishAll(s.start(t), bodies, false)...); err != nil {
			t.Errorf("limit %d: %.200s", maxBody, err)
		}
		s.wantQueued(t, bodies)
		if s.commands > mostCommands {
			t.Errorf("limit %d: %d commands, want at most %d", maxBody, s.commands, mostCommands)
		}
	}
}

func TestOnlyTheOversizedMessageFails(t *testing.T) {
	const bad = 7777
	for _, stopAtFailure := range []bool{false, true} {
		s := &server{maxBody: 5 << 20, maxMessage: 1000}
		bodies := numbered(20_000)
		bodies[bad] = strings.Repeat("x", 1001)
		for i, err := range publishAll(s.start(t), bodies, stopAtFailure) {
			if _, refused := errors.AsType[refusal](err); refused != (i == bad) || !refused && err != nil {
				t.Fatalf("message %d: %v", i, err)
			}
		}
		if stopAtFailure {
			s.wantQueued(t, bodies[:bad])
		} else {
			s.wantQueued(t, slices.Delete(bodies, bad, bad+1))
		}
	}
}

func TestUnansweredMessagesAreNotSentAgain(t *testing.T) {
	s := &server{maxBody: 5 << 20, maxMessage: 1000, hangUpAt: "b"}
	p := s.start(t)
	if outcomes := publishAll(p, []string{"a", "b"}, false); !errors.Is(outcomes[0], ErrUnanswered) {
		t.Errorf("got %v, want ErrUnanswered", outcomes)
	}
	if outcomes := publishAll(p, []string{"c"}, false); outcomes[0] != nil {
		t.Errorf("after the loss: %v", outcomes[0])
	}
	s.wantQueued(t, []string{"a", "b", "c"})
}

func TestBatchesShrinkUntilTheQueueIsFull(t *testing.T) {
	s := &server{maxBody: 5 << 20, maxMessage: 1000, maxDepth: 37}
	bodies := numbered(500)
	outcomes := publishAll(s.start(t), bodies, true)
	if failed := slices.IndexFunc(outcomes, func(err error) bool { return err != nil }); failed != s.maxDepth {
		t.Errorf("message %d failed first, want %d", failed, s.maxDepth)
	}
	s.wantQueued(t, bodies[:s.maxDepth])
}

func TestBatchesGrowAgain(t *testing.T) {
	l, bodies := defaultLimits, make([][]byte, 8)
	l.learn("E_MPUB_FAILED MPUB failed QUEUE_FULL: no room", bodies)
	for _, want := range []int{4, 8} {
		if got := l.fit(bodies); got != want {
			t.Errorf("%d fit, want %d", got, want)
		}
		for range regrowAfter {
			l.accepted()
		}
	}
}
