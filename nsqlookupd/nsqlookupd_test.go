package nsqlookupd

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"nsq/internal/config/configtest"
	"nsq/internal/lookupwire"
	"nsq/internal/proctest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func testOptions() *Options {
	opts := NewOptions()
	opts.TCPAddress, opts.HTTPAddress, opts.BroadcastAddress = "127.0.0.1:0", "127.0.0.1:0", "lookupd"
	opts.LogOutput = io.Discard
	return opts
}

type testServer struct {
	*Server
	t testing.TB
}

func start(t testing.TB) testServer {
	t.Helper()
	s, err := New(testOptions())
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := s.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() { stop(); wg.Wait() })
	return testServer{s, t}
}

// dial opens a connection and sends it input.
func (s testServer) dial(input string) *net.TCPConn {
	s.t.Helper()
	conn, err := net.DialTCP("tcp", nil, s.TCPAddr().(*net.TCPAddr))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	conn.SetDeadline(time.Now().Add(proctest.Patience))
	if _, err := io.WriteString(conn, input); err != nil {
		s.t.Fatal(err)
	}
	return conn
}

func identify(body string) string { return string(lookupwire.AppendBlock([]byte("IDENTIFY\n"), body)) }

func hello(host string) string {
	return "  V1" + identify(fmt.Sprintf(`{"broadcast_address":%q,"tcp_port":1,"http_port":2,"version":"1.3.0","topology_zone":"z","other":0}`, host))
}

// join connects a producer and waits until its commands have been answered.
func (s testServer) join(host string, commands ...string) net.Conn {
	s.t.Helper()
	conn := s.dial(hello(host) + strings.Join(append(commands, ""), "\n"))
	for i := range len(commands) + 1 {
		if reply, err := lookupwire.ReadBlock(conn); err != nil || i > 0 && string(reply) != "OK" {
			s.t.Fatalf("reply %d: %q, %v", i, reply, err)
		}
	}
	return conn
}

// do makes a request such as "GET /ping" and returns "<status> <body>".
func (s testServer) do(request string) string {
	s.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	req, err := http.NewRequest(method, "http://"+s.HTTPAddr().String()+target, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return strings.TrimSpace(fmt.Sprint(resp.StatusCode, " ", string(body)))
}

func (s testServer) expect(request, want string) {
	s.t.Helper()
	if got := s.do(request); got != want {
		s.t.Errorf("%s:\ngot  %s\nwant %s", request, got, want)
	}
}

func TestBadOptions(t *testing.T) {
	taken := start(t).HTTPAddr().String()
	for want, spoil := range map[string]func(*Options){
		"--inactive-producer-timeout":     func(o *Options) { o.InactiveProducerTimeout = 0 },
		"--tombstone-lifetime":            func(o *Options) { o.TombstoneLifetime = -1 },
		"--http-trusted-origin":           func(o *Options) { o.HTTPTrustedOrigins = []string{"admin"} },
		"listen (4160) failed":            func(o *Options) { o.TCPAddress = "4160" },
		"listen (127.0.0.1:70000) failed": func(o *Options) { o.HTTPAddress = "127.0.0.1:70000" },
		"listen (" + taken + ") failed":   func(o *Options) { o.HTTPAddress = taken },
	} {
		opts := testOptions()
		spoil(opts)
		if _, err := New(opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestManualAgreesWithTheCode(t *testing.T) {
	const manual = "../docs/nsqlookupd.md"
	configtest.CheckFlagTable(t, manual, NewOptions())
	configtest.CheckExample(t, "../contrib/nsqlookupd.cfg.example", NewOptions())

	page, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	for _, route := range (api{}).routes() {
		if name := "`" + route.Method + " " + route.Path + "`"; !strings.Contains(string(page), name) {
			t.Errorf("%s lacks %s", manual, name)
		}
	}
}
