package httpapi

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"nsq/internal/logging"
)

const (
	maxHeaderBytes  = 64 << 10
	headerTimeout   = time.Minute
	transferTimeout = 5 * time.Minute  // for a request's body, and for its reply
	idleTimeout     = 15 * time.Minute // longer than clients keep a connection, so that they close first
	shutdownGrace   = 500 * time.Millisecond
)

// Serve answers requests on ln, which may be a TLS listener, until ctx ends or
// ln fails. It then gives requests in progress half a second, closes every
// connection, and waits for the handlers. It returns nil if ctx ended.
func Serve(ctx context.Context, ln net.Listener, h http.Handler, log *slog.Logger) error {
	var conns sync.WaitGroup
	requests, cancelRequests := context.WithCancel(context.Background())
	server := &http.Server{
		Handler:           h,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       transferTimeout,
		WriteTimeout:      transferTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          logging.Warnings(log, "HTTP: connection failed"),
		BaseContext:       func(net.Listener) context.Context { return requests },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				conns.Add(1)
			case http.StateClosed, http.StateHijacked:
				conns.Done()
			}
		},
	}

	var err error
	served := make(chan struct{})
	go func() {
		defer close(served)
		err = server.Serve(ln)
	}()
	select {
	case <-ctx.Done():
	case <-served:
	}

	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	server.Shutdown(grace) // whoever outstays it is closed next
	cancelRequests()
	server.Close()
	<-served
	conns.Wait()
	if err == http.ErrServerClosed {
		return nil
	}
	return err
}
