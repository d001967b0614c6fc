package nsqlookupd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/daemon"
	"nsq/internal/lookupwire"
	"nsq/internal/version"
	"nsq/nsqlookupd/internal/registry"
)

// exchanges are what a client sends before it stops writing, and the last reply.
var exchanges = []struct{ input, want string }{
	{"  V1PING\n", "OK"},
	{"  V1 \tPING surplus\r\n", "OK"},
	{hello("a") + "REGISTER t c surplus\n", "OK"},
	{hello("a") + "UNREGISTER unknown c\n", "OK"},
	{"  V1PING\nunfinished", "OK"},
	{"  V2PING\n", "E_BAD_PROTOCOL"},
	{"  V1ping\n", "E_INVALID invalid command ping"},
	{"  V1\n", "E_INVALID invalid command "},
	{"  V1NOP\n" + strings.Repeat("PING\n", 20_000), "E_INVALID invalid command NOP"},
	{"  V1" + strings.Repeat("x", maxLineBytes), "E_INVALID line is longer than 16384 bytes"},
	{hello("a") + "IDENTIFY\n", "E_INVALID cannot IDENTIFY again"},
	{"  V1IDENTIFY\n\x00\x00", "E_BAD_BODY IDENTIFY failed to read body size"},
	{"  V1IDENTIFY\n\xff\xff\xff\xff", "E_BAD_BODY IDENTIFY failed to read body size"},
	{"  V1IDENTIFY\n\x00\x10\x00\x01", "E_BAD_BODY IDENTIFY failed to read body size"},
	{"  V1IDENTIFY\n\x00\x10\x00\x00{}", "E_BAD_BODY IDENTIFY failed to read body"},
	{"  V1" + identify(""), "E_BAD_BODY IDENTIFY failed to decode JSON body"},
	{"  V1" + identify("{"), "E_BAD_BODY IDENTIFY failed to decode JSON body"},
	{"  V1" + identify(`{"tcp_port":"1"}`), "E_BAD_BODY IDENTIFY failed to decode JSON body"},
	{"  V1" + identify(`{"tcp_port":1,"http_port":2,"version":"v"}`), "E_BAD_BODY IDENTIFY missing fields"},
	{"  V1" + identify(`{"broadcast_address":"a","http_port":2,"version":"v"}`), "E_BAD_BODY IDENTIFY missing fields"},
	{"  V1" + identify(`{"broadcast_address":"a","tcp_port":1,"version":"v"}`), "E_BAD_BODY IDENTIFY missing fields"},
	{"  V1" + identify(`{"broadcast_address":"a","tcp_port":1,"http_port":2}`), "E_BAD_BODY IDENTIFY missing fields"},
	{"  V1REGISTER\n", "E_INVALID client must IDENTIFY"},
	{"  V1UNREGISTER t\n", "E_INVALID client must IDENTIFY"},
	{hello("a") + "REGISTER \n", "E_INVALID REGISTER insufficient number of params"},
	{hello("a") + "UNREGISTER\n", "E_INVALID UNREGISTER insufficient number of params"},
	{hello("a") + "REGISTER  t\n", "E_BAD_TOPIC REGISTER topic name '' is not valid"},
	{hello("a") + "UNREGISTER * !\n", "E_BAD_TOPIC UNREGISTER topic name '*' is not valid"},
	{hello("a") + "REGISTER t c\"\n", `E_BAD_CHANNEL REGISTER channel name 'c"' is not valid`},
	{hello("a") + "UNREGISTER t #ephemeral\n", "E_BAD_CHANNEL UNREGISTER channel name '#ephemeral' is not valid"},
}

// readReplies reads whole replies up to the end of the stream.
func readReplies(t *testing.T, r io.Reader) (replies []string) {
	t.Helper()
	for {
		reply, err := lookupwire.ReadBlock(r)
		if errors.Is(err, io.EOF) {
			return replies
		}
		if err != nil {
			t.Fatalf("after %q: %v", replies, err)
		}
		replies = append(replies, string(reply))
	}
}

func TestExchanges(t *testing.T) {
	s := start(t)
	for _, e := range exchanges {
		conn := s.dial(e.input)
		if e.want == "OK" || strings.Contains(e.want, "failed to read") {
			conn.CloseWrite() // otherwise it is for the server to close
		}
		if got := readReplies(t, conn); len(got) == 0 || got[len(got)-1] != e.want {
			t.Errorf("%.80q: got %q, want %q last", e.input, got, e.want)
		}
		conn.Close()
	}
	s.expect("GET /nodes", `200 {"producers":[]}`)
}

func TestIdentifyDescribesTheLookupd(t *testing.T) {
	s := start(t)
	got, err := lookupwire.ReadBlock(s.dial(hello("a")))
	want := fmt.Sprintf(`{"broadcast_address":"lookupd","hostname":%q,"http_port":%d,"tcp_port":%d,"version":%q}`,
		daemon.Hostname(), daemon.Port(s.HTTPAddr()), daemon.Port(s.TCPAddr()), version.Number)
	if string(got) != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

const inactiveAfter = 5 * time.Minute

func newTCPServer() *tcpServer {
	return &tcpServer{log: slog.New(slog.DiscardHandler), registry: registry.New(inactiveAfter, 0), self: "{}", inactiveAfter: inactiveAfter}
}

func TestSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTCPServer()
		connect := func() net.Conn {
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				s.serve(far)
			}()
			return near
		}
		closedAfter := func(conn net.Conn, want time.Duration) {
			t.Helper()
			began := time.Now()
			if replies := readReplies(t, conn); len(replies) > 0 || time.Since(began) != want {
				t.Errorf("closed after %v and %q, want %v", time.Since(began), replies, want)
			}
		}
		closedAfter(connect(), magicTimeout)

		conn := connect()
		listedAfter := func(input string, want bool) {
			t.Helper()
			io.WriteString(conn, input)
			lookupwire.ReadBlock(conn)
			if _, producers, _ := s.registry.Lookup("t", time.Now()); (len(producers) == 1) != want {
				t.Errorf("after %q the lookup has %d producers", input, len(producers))
			}
		}
		listedAfter(hello("a"), false)
		listedAfter("REGISTER t\n", true)
		time.Sleep(inactiveAfter + 1)
		listedAfter("REGISTER t\n", false)
		listedAfter("PING\n", true)
		closedAfter(conn, 2*inactiveAfter)
	})
}

// playedConn reads a fixed input and records the output.
type playedConn struct {
	net.Conn
	in    io.Reader
	out   bytes.Buffer
	atEOF func()
}

func (c *playedConn) Write(p []byte) (int, error) { return c.out.Write(p) }
func (*playedConn) SetDeadline(time.Time) error   { return nil }
func (*playedConn) RemoteAddr() net.Addr          { return &net.TCPAddr{} }

func (c *playedConn) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	if err != nil {
		c.atEOF()
	}
	return n, err
}

func FuzzTCP(f *testing.F) {
	for _, e := range exchanges {
		if len(e.input) < 1000 {
			f.Add(e.input)
		}
	}
	f.Add(hello("\"<é") + "REGISTER t#ephemeral c\nREGISTER u\nUNREGISTER t#ephemeral c\n")
	f.Fuzz(func(t *testing.T, input string) {
		s := newTCPServer()
		conn := &playedConn{in: strings.NewReader(input), atEOF: func() {
			nodes, lookup := httptest.NewRecorder(), httptest.NewRecorder()
			api{s.registry}.nodes(nodes)
			if err := (api{s.registry}).lookup(lookup, registry.AllTopics); err == nil && !json.Valid(lookup.Body.Bytes()) || !json.Valid(nodes.Body.Bytes()) {
				t.Errorf("not JSON: %s or %s", lookup.Body, nodes.Body)
			}
		}}
		s.serve(conn)

		replies := readReplies(t, &conn.out)
		if i := slices.IndexFunc(replies, func(r string) bool { return r != "OK" && r != s.self }); i >= 0 && (i < len(replies)-1 || !strings.HasPrefix(replies[i], "E_")) {
			t.Errorf("replies %q", replies)
		}
		if left := s.registry.Registrations(); len(left) > 0 {
			t.Errorf("the connection left %v behind", left)
		}
	})
}
