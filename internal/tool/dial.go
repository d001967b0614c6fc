package tool

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nsqio/go-nsq"
)

// Dial connects to an nsqd, and has go-nsq negotiate TLS, compression and AUTH
// as config says. The delegate's methods run on the connection's goroutines.
func Dial(ctx context.Context, addr string, config *nsq.Config, delegate nsq.ConnDelegate) (*nsq.Conn, error) {
	config, checkTLS := insistOnTLS(config)
	conn := nsq.NewConn(addr, config, delegate)
	connected := make(chan error)
	go func() { // Connect cannot be interrupted, so it may outlive the call
		_, err := conn.Connect()
		if err = checkTLS(err); err != nil {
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

var errNoTLS = errors.New("tls_v1 is set, but nsqd does not offer TLS")

// insistOnTLS returns the config for one connection, and a function that amends
// the error of its Connect. go-nsq goes on in plain text, AUTH included, if TLS
// is not granted, so it gets the secret only once a handshake is under way.
func insistOnTLS(config *nsq.Config) (*nsq.Config, func(error) error) {
	if !config.TlsV1 {
		return config, func(err error) error { return err }
	}
	own, granted := *config, false
	own.AuthSecret = ""
	own.TlsConfig = cmp.Or(config.TlsConfig.Clone(), new(tls.Config))
	own.TlsConfig.VerifyConnection = func(tls.ConnectionState) error { // runs within Connect
		own.AuthSecret, granted = config.AuthSecret, true
		return nil
	}
	return &own, func(err error) error {
		if !granted && (err == nil || wantsSecret(err)) {
			return errNoTLS
		}
		return err
	}
}

func wantsSecret(err error) bool { return err.Error() == "Auth Required" }

// dialHint explains the two usual mistakes, for which go-nsq has only texts.
func dialHint(err error) string {
	if failed, ok := errors.AsType[nsq.ErrIdentify](err); ok && strings.HasSuffix(failed.Reason, io.EOF.Error()) {
		return " (is that nsqd's TCP port?)"
	}
	if wantsSecret(err) {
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
