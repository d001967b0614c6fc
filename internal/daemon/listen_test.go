package daemon

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/proctest"
)

func TestListenReplacesOnlyAStaleSocket(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	crashed, err := Listen("4150")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Listen("4150"); err == nil || !strings.HasPrefix(err.Error(), "listen (4150) failed - ") {
		t.Errorf("listening on a live socket: %v", err)
	}

	crashed.(*net.UnixListener).SetUnlinkOnClose(false)
	crashed.Close()
	ln, err := Listen("4150")
	if err != nil {
		t.Fatalf("listening on a stale socket: %v", err)
	}
	ln.Close()
	if _, err := os.Lstat("4150"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("after Close: %v", err)
	}

	if err := os.WriteFile("notes", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Listen("notes"); err == nil {
		t.Error("an ordinary file was replaced")
	}
}

// scriptedListener returns what it is sent: a connection or an error.
type scriptedListener struct {
	net.Listener
	next   chan any
	closed context.Context
	close  context.CancelFunc
}

func newScriptedListener() *scriptedListener {
	l := &scriptedListener{next: make(chan any)}
	l.closed, l.close = context.WithCancel(context.Background())
	return l
}

func (l *scriptedListener) Close() error { l.close(); return nil }

func (l *scriptedListener) Accept() (net.Conn, error) {
	select {
	case <-l.closed.Done():
		return nil, net.ErrClosed
	case next := <-l.next:
		conn, _ := next.(net.Conn)
		err, _ := next.(error)
		return conn, err
	}
}

func echo(conn net.Conn) { io.Copy(conn, conn) }

func TestAcceptOutlastsAShortageOfDescriptors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out proctest.Buffer
		common := Common{LogOutput: &out}
		ctx, stop := context.WithCancel(t.Context())
		ln := newScriptedListener()
		done := make(chan error)
		go func() { done <- Accept(ctx, ln, common.NewLogger().Logger, echo) }()

		for began := time.Now(); time.Since(began) < time.Minute; {
			ln.next <- os.NewSyscallError("accept", syscall.EMFILE)
		}
		if lines := strings.Count(out.String(), "\n"); lines == 0 || lines > 80 {
			t.Errorf("a minute of failures took %d lines", lines)
		}
		client, server := net.Pipe()
		ln.next <- server
		client.Write([]byte("x"))
		if _, err := client.Read(make([]byte, 1)); err != nil {
			t.Errorf("no echo: %v", err)
		}

		stop() // with the client silent
		if err := <-done; err != nil {
			t.Error(err)
		}
		if _, err := client.Read(make([]byte, 1)); err != io.EOF {
			t.Errorf("after the stop the client read %v", err)
		}
	})
}

func TestAcceptReportsABrokenListener(t *testing.T) {
	ln := newScriptedListener()
	go func() {
		_, server := net.Pipe()
		ln.next <- server
		ln.Close()
	}()
	if err := Accept(t.Context(), ln, slog.New(slog.DiscardHandler), echo); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
