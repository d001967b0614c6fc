package publish

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/nsqio/go-nsq"

	"nsq/internal/protocol"
	"nsq/internal/tool"
)

// A refusal is the text of a server's error frame.
type refusal string

func (r refusal) Error() string { return fmt.Sprintf("nsqd answered %q", string(r)) }

// A link is one connection of a Publisher. go-nsq's Producer will not do: it
// stops reading when a write fails, and so misses the refusal that caused it.
type link struct {
	tool.QuietDelegate
	conn   *nsq.Conn
	events chan error // in order: nil for an OK, a refusal, or why the connection ended
	broken bool       // a write has failed
}

func dial(ctx context.Context, addr string, config *nsq.Config) (_ *link, err error) {
	l := &link{events: make(chan error, maxUnanswered+1)}
	if l.conn, err = tool.Dial(ctx, addr, config, l); err != nil {
		return nil, err
	}
	return l, nil
}

// ready reports whether the next command may be sent. Events come first: they
// may tell that the connection is gone. A nil link is ready to be dialled.
func (l *link) ready() bool {
	return l == nil || !l.broken && len(l.events) == 0
}

func (l *link) incoming() <-chan error {
	if l == nil {
		return nil
	}
	return l.events
}

// write sends a command. If that fails, the replies that are on their way are
// still delivered, and then the end of the connection.
func (l *link) write(cmd *nsq.Command) {
	err := l.conn.WriteCommand(cmd)
	l.broken = err != nil
	if errors.Is(err, os.ErrDeadlineExceeded) {
		l.emit(err)
	}
}

func (l *link) close() { l.conn.Close() }

// emit has room for every reply and for the first cause of the end, which is
// the last event that anyone reads.
func (l *link) emit(event error) {
	select {
	case l.events <- event:
	default:
	}
}

func (l *link) OnResponse(_ *nsq.Conn, data []byte) {
	if string(data) == protocol.OK {
		l.emit(nil)
	} else {
		l.emit(fmt.Errorf("unexpected reply %q", data))
	}
}

func (l *link) OnError(_ *nsq.Conn, data []byte) { l.emit(refusal(data)) }
func (l *link) OnClose(*nsq.Conn)                { l.emit(net.ErrClosed) }

func (l *link) OnIOError(_ *nsq.Conn, err error) {
	if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "write" {
		l.emit(err)
	}
}
