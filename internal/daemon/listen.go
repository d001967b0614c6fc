package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// ListenTCP listens on host:port. Its error reads "listen (<address>) failed - <cause>".
func ListenTCP(address string) (net.Listener, error) { return listen("tcp", address) }

// CheckTCPAddress returns the error of [ListenTCP] for an address that is not
// host:port, without listening or looking up the host.
func CheckTCPAddress(address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	return listenError(address, err)
}

// Listen is [ListenTCP], except that an address that is not host:port is the
// path of a unix socket. A socket file that nothing listens on is replaced, and
// closing the listener removes the file.
func Listen(address string) (net.Listener, error) {
	if isTCP(address) {
		return ListenTCP(address)
	}
	if isStaleSocket(address) {
		os.Remove(address) // if this fails, so does the listen
	}
	return listen("unix", address)
}

// CheckAddress is to [Listen] what [CheckTCPAddress] is to [ListenTCP].
func CheckAddress(address string) error {
	if isTCP(address) {
		return CheckTCPAddress(address)
	}
	return nil
}

func isTCP(address string) bool {
	_, _, err := net.SplitHostPort(address)
	return err == nil
}

func listen(network, address string) (net.Listener, error) {
	ln, err := net.Listen(network, address)
	return ln, listenError(address, err)
}

func listenError(address string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("listen (%s) failed - %w", address, err)
}

func isStaleSocket(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	conn, err := net.DialTimeout("unix", path, time.Second)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, errRefused)
}

// Port returns the port of a TCP address, and 0 for any other.
func Port(addr net.Addr) int {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.Port
	}
	return 0
}

// LogListening logs the line that scripts and tests wait for. The kind is TCP,
// HTTP or HTTPS.
func LogListening(log *slog.Logger, kind string, ln net.Listener) {
	log.Info(kind + ": listening on " + ln.Addr().String())
}

// Accept calls handle in a new goroutine for each connection to ln, and closes
// the connection when handle returns. When ctx ends it closes ln and all
// connections, waits for the handlers and returns nil. It outlasts a shortage of
// descriptors or memory; a broken listener ends it likewise, with an error.
func Accept(ctx context.Context, ln net.Listener, log *slog.Logger, handle func(net.Conn)) error {
	const minPause, maxPause = 5 * time.Millisecond, 500 * time.Millisecond

	var handlers sync.WaitGroup
	defer handlers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer ln.Close()
	context.AfterFunc(ctx, func() { ln.Close() })

	for pause := minPause; ; {
		conn, err := ln.Accept()
		switch {
		case err == nil:
			pause = minPause
			handlers.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				handle(conn)
			})
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EBADF):
			return err
		default:
			log.Warn("TCP: cannot accept connections for now", "err", err)
			select {
			case <-ctx.Done():
			case <-time.After(pause):
			}
			pause = min(2*pause, maxPause)
		}
	}
}
