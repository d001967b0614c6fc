package tool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nsqio/go-nsq"
)

// Dial connects to an nsqd, and has go-nsq negotiate TLS, compression and AUTH
// as config says. The delegate's methods run on the connection's goroutines.
func Dial(ctx context.Context, addr string, config *nsq.Config, delegate nsq.ConnDelegate) (*nsq.Conn, error) {
	conn := nsq.NewConn(addr, config, delegate)
	connected := make(chan error)
	go func() { // Connect cannot be interrupted, so it may outlive the call
		_, err := conn.Connect()
		if err != nil {
			conn.Close()
		}
		select {
		case connected <- err:
		case <-ctx.Done():
			conn.Close()
		}
	}()
	select {
	case err := <-connected:
		if err != nil {
			return nil, fmt.Errorf("cannot connect: %w%s", err, dialHint(err))
		}
		return conn, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// dialHint explains the two usual mistakes, for which go-nsq has only texts.
func dialHint(err error) string {
	if failed, ok := errors.AsType[nsq.ErrIdentify](err); ok && strings.HasSuffix(failed.Reason, io.EOF.Error()) {
		return " (is that nsqd's TCP port?)"
	}
	if err.Error() == "Auth Required" {
		return " (set the auth_secret option)"
	}
	return ""
}

// QuietDelegate ignores every event of a connection. Embed it, and override
// the events of interest.
type QuietDelegate struct{}

func (QuietDelegate) OnResponse(*nsq.Conn, []byte)              {}
func (QuietDelegate) OnError(*nsq.Conn, []byte)                 {}
func (QuietDelegate) OnMessage(*nsq.Conn, *nsq.Message)         {}
func (QuietDelegate) OnMessageFinished(*nsq.Conn, *nsq.Message) {}
func (QuietDelegate) OnMessageRequeued(*nsq.Conn, *nsq.Message) {}
func (QuietDelegate) OnBackoff(*nsq.Conn)                       {}
func (QuietDelegate) OnContinue(*nsq.Conn)                      {}
func (QuietDelegate) OnResume(*nsq.Conn)                        {}
func (QuietDelegate) OnIOError(*nsq.Conn, error)                {}
func (QuietDelegate) OnHeartbeat(*nsq.Conn)                     {}
func (QuietDelegate) OnClose(*nsq.Conn)                         {}
