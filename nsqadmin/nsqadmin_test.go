package nsqadmin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// unstarted returns a server for tests that call its handler.
func unstarted(t *testing.T, change func(*Options)) *Server {
	opts := NewOptions()
	opts.HTTPAddress, opts.LogOutput = "127.0.0.1:0", io.Discard
	change(opts)
	s, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.listener.Close()
		s.client.Close()
	})
	return s
}

// wantReply checks the status and the body that a peer outside loopback gets.
func wantReply(t *testing.T, s *Server, path string, status int, text string) {
	t.Helper()
	reply := httptest.NewRecorder()
	s.handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	if reply.Code != status || !strings.Contains(reply.Body.String(), text) {
		t.Errorf("%s: got %d %s, want %d with %s", path, reply.Code, reply.Body, status, text)
	}
}

func TestLookupdsAreFoundByDNS(t *testing.T) {
	t.Parallel()
	lookupd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"topics":["orders"]}`) }))
	defer lookupd.Close()
	addr := lookupd.Listener.Addr().String()
	ip, port, _ := net.SplitHostPort(addr)
	via := func(addresses ...string) *Server {
		s := unstarted(t, func(o *Options) { o.LookupdHTTPAddresses = addresses })
		s.resolver.LookupHost = func(_ context.Context, host string) ([]string, error) {
			if host != "lookupds.test" {
				return nil, errors.New("no such host")
			}
			return []string{ip}, nil
		}
		return s
	}

	s := via("dns+absent.test:"+port, "dns+lookupds.test:"+port)
	wantReply(t, s, "/api/topics", http.StatusOK, `{"topics":["orders"],"message":""}`)
	wantReply(t, s, "/lookup", http.StatusOK, `"lookupds":["`+addr+`"]`)
	wantReply(t, via("dns+absent.test:"+port), "/api/topics", http.StatusBadGateway, "no such host")
}

func TestEmptyCIDROpensConfigToAll(t *testing.T) {
	t.Parallel()
	const lookupd = "dns+lookupds.test:1" // never asked
	s := unstarted(t, func(o *Options) { o.LookupdHTTPAddresses = []string{lookupd} })
	wantReply(t, s, "/config/log_level", http.StatusForbidden, "FORBIDDEN")
	s = unstarted(t, func(o *Options) { o.LookupdHTTPAddresses, o.AllowConfigFromCIDR = []string{lookupd}, "" })
	wantReply(t, s, "/config/log_level", http.StatusOK, "2")
}
