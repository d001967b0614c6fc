package consume

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nsqio/go-nsq"

	"nsq/internal/protocol"
	"nsq/internal/tool"
)

// A source is one subscribed connection.
//
// go-nsq's read loop hands over the reply to SUB through OnResponse, and that
// call lasts as long as the subscription: from then on the source reads and
// writes through the Conn in batches, and go-nsq sees no message.
type source struct {
	tool.QuietDelegate
	consumer *consumer
	addr     string
	conn     *nsq.Conn
	timeout  time.Duration
	seat     seat // guarded by consumer.mu

	subscribed chan struct{} // closed at the reply to SUB
	begun      chan struct{} // closed to let OnResponse go on
	begin      func()
	ended      chan error // holds the first cause of the end; nil for a clean stop

	share   atomic.Int64 // the RDY that the flow grants
	ceiling atomic.Int64 // the highest RDY that the handler wants

	mu        sync.Mutex   // serializes writes, and changes to the fields below
	ready     atomic.Int64 // the RDY that the server has
	inHand    atomic.Int64 // messages delivered and not yet answered
	out       []byte
	closeWait bool // the server has answered CLS
	closed    bool
}

// subscribe returns a source whose SUB has been accepted, with RDY 0.
func subscribe(ctx context.Context, c *consumer, addr string) (*source, error) {
	s := &source{
		consumer:   c,
		addr:       addr,
		timeout:    c.opts.Config.MsgTimeout,
		subscribed: make(chan struct{}),
		begun:      make(chan struct{}),
		ended:      make(chan error, 1),
	}
	s.begin = sync.OnceFunc(func() { close(s.begun) })
	s.ceiling.Store(math.MaxInt64)
	if err := s.open(ctx); err != nil {
		s.close()
		return nil, fmt.Errorf("topic %s at %s: %w", c.topic, addr, err)
	}
	return s, nil
}

func (s *source) open(ctx context.Context) (err error) {
	opts := s.consumer.opts
	if s.conn, err = tool.Dial(ctx, s.addr, opts.Config, s); err != nil {
		return err
	}
	s.seat.limit = int(s.conn.MaxRDY())
	if opts.LearnTimeout && s.timeout == 0 {
		if s.timeout, err = askTimeout(ctx, s.addr, opts.Config); err != nil {
			return fmt.Errorf("asking for the message time-out: %w", err)
		}
	}
	if err := s.conn.WriteCommand(nsq.Subscribe(s.consumer.topic, opts.Channel)); err != nil {
		return err
	}
	select {
	case <-s.subscribed:
		return nil
	case err := <-s.ended:
		return fmt.Errorf("cannot subscribe: %w", err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// askTimeout returns a server's default message time-out. It is in the reply
// to IDENTIFY, but go-nsq does not pass that field on.
func askTimeout(ctx context.Context, addr string, config *nsq.Config) (time.Duration, error) {
	dialer := net.Dialer{Timeout: config.DialTimeout, LocalAddr: config.LocalAddr}
	conn, err := dialer.DialContext(ctx, "tcp", addr)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	conn.SetDeadline(time.Now().Add(config.ReadTimeout))

	identify, err := nsq.Identify(map[string]any{"feature_negotiation": true, "user_agent": config.UserAgent})
	if err != nil {
		return 0, err
	}
	if _, err := conn.Write(nsq.MagicV2); err != nil {
		return 0, err
	}
	if _, err := identify.WriteTo(conn); err != nil {
		return 0, err
	}
	_, data, err := nsq.ReadUnpackedResponse(conn)
	if err != nil {
		return 0, err
	}
	var reply struct {
		MsgTimeout int64 `json:"msg_timeout"`
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return 0, fmt.Errorf("unexpected reply %q", data)
	}
	return time.Duration(reply.MsgTimeout) * time.Millisecond, nil
}

func (s *source) OnError(_ *nsq.Conn, data []byte) { s.end(fmt.Errorf("nsqd answered %q", data)) }
func (s *source) OnIOError(_ *nsq.Conn, err error) { s.end(err) }

func (s *source) OnResponse(conn *nsq.Conn, _ []byte) {
	close(s.subscribed)
	<-s.begun
	s.end(s.read(conn))
	conn.Close() // so that go-nsq's read loop ends when this call does
}

func (s *source) end(cause error) {
	if cause == io.EOF {
		cause = errors.New("nsqd closed the connection")
	}
	select {
	case s.ended <- cause:
	default:
	}
}

func (s *source) read(conn io.Reader) error {
	reader := frameReader{r: conn}
	var msgs []Message
	for {
		frames, count, err := reader.next()
		if err != nil {
			return err
		}
		msgs = slices.Grow(msgs[:0], count)
		var closeWait bool
		for len(frames) > 0 {
			kind, data, rest := cutFrame(frames)
			frames = rest
			switch {
			case kind == protocol.FrameMessage:
				msgs = append(msgs, decodeMessage(data, s))
			case kind == protocol.FrameError:
				s.consumer.log.Error("nsqd refused a command", "nsqd", s.addr, "err", string(data))
			case string(data) == protocol.Heartbeat:
				s.send("NOP\n")
			case string(data) == protocol.CloseWait:
				closeWait = true
			}
		}
		if !s.take(len(msgs), closeWait) {
			return nil
		}
		if len(msgs) > 0 {
			s.consumer.received(s, msgs)
		}
	}
}

// take counts n messages as in hand, unless the source is closed.
func (s *source) take(n int, closeWait bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inHand.Add(int64(n))
	s.closeWait = s.closeWait || closeWait
	s.endIfDrained()
	return !s.closed
}

// answer sends one command for each message, all in one write.
func (s *source) answer(msgs []Message, appendCommand func([]byte, *Message) []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range msgs {
		s.out = appendCommand(s.out, &msgs[i])
	}
	s.inHand.Add(-int64(len(msgs)))
	s.flush()
	s.endIfDrained()
}

func (s *source) endIfDrained() {
	if s.closeWait && s.inHand.Load() == 0 {
		s.closed = true
		s.end(nil)
	}
}

// sendReady brings the server's RDY up to date.
func (s *source) sendReady() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if want := min(s.share.Load(), s.ceiling.Load()); s.ready.Swap(want) != want {
		s.out = fmt.Appendf(s.out, "RDY %d\n", want)
		s.flush()
	}
}

// startClose asks the server to deliver no more. The source ends once it has
// agreed and every message is answered.
func (s *source) startClose() {
	s.ceiling.Store(0)
	s.ready.Store(0)
	s.send("CLS\n")
}

func (s *source) send(command string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out = append(s.out, command...)
	s.flush()
}

// flush writes s.out. Answers for a connection that has gone are dropped, and
// the server delivers those messages again.
func (s *source) flush() {
	if !s.closed {
		_, err := s.conn.Write(s.out)
		if err == nil {
			err = s.conn.Flush()
		}
		if err != nil {
			s.closed = true
			s.end(err)
		}
	}
	s.out = s.out[:0]
}

func (s *source) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.ceiling.Store(0)
	s.ready.Store(0)
	if s.conn != nil {
		s.conn.Close()
	}
	s.begin()
}
