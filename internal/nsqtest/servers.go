package nsqtest

import (
	"context"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"nsq/internal/daemon"
)

func listen(t testing.TB) net.Listener {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ln.Close() })
	return ln
}

// MuteServer returns an address that takes connections and never answers.
func MuteServer(t testing.TB) string { return listen(t).Addr().String() }

// A Relay is a fixed address for a server that restarts. The server cannot just
// take its old port again, as another test may have got it in between.
type Relay struct {
	Addr   string
	target atomic.Pointer[string]
}

// NewRelay passes connections on to target until the test ends.
func NewRelay(t testing.TB, target string) *Relay {
	ln := listen(t)
	r := &Relay{Addr: ln.Addr().String()}
	r.Point(target)
	var wg sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	wg.Go(func() { daemon.Accept(ctx, ln, slog.New(slog.DiscardHandler), r.pass) })
	t.Cleanup(func() {
		stop()
		wg.Wait()
	})
	return r
}

// Point sends new connections to target, or closes them if that is empty.
func (r *Relay) Point(target string) { r.target.Store(&target) }

func (r *Relay) pass(client net.Conn) {
	server, err := net.Dial("tcp", *r.target.Load())
	if err != nil {
		return
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		io.Copy(server, client)
		server.Close()
	})
	io.Copy(client, server)
	client.Close()
	wg.Wait()
}
