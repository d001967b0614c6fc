package express

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"nsq/internal/proctest"
)

func request(target, headers, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: h:1\r\n%sContent-Length: %d\r\n\r\n%s", target, headers, len(body), body)
}

// echo tells what it was asked, and by whom.
func echo(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	server := "express"
	if r.Context().Value(http.ServerContextKey) != nil {
		server = "net/http"
	}
	w.Header().Set("Server", server)
	w.WriteHeader(http.StatusTeapot)
	fmt.Fprintf(w, "%s [%s] %s %v", r.URL, r.Header.Get("Authorization"), body, err)
}

// dial returns a connection to a new server, whose end waits for its goroutines.
func dial(t *testing.T) (*net.TCPConn, *bufio.Reader) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- Serve(ctx, ln, http.HandlerFunc(echo), slog.New(slog.DiscardHandler)) }()
	conn, err := net.Dial("tcp", ln.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	conn.SetDeadline(time.Now().Add(proctest.Patience))
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
		conn.Close()
	})
	return conn.(*net.TCPConn), bufio.NewReader(conn)
}

func readReply(t *testing.T, r *bufio.Reader) (server, body string) {
	t.Helper()
	resp, err := http.ReadResponse(r, nil)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(resp.Body)
	if _, dateErr := http.ParseTime(resp.Header.Get("Date")); err != nil || dateErr != nil || resp.Status != "418 I'm a teapot" {
		t.Fatalf("got %+v, %v", resp, err)
	}
	return resp.Header.Get("Server"), string(data)
}

func TestPipelinedRequestsSurviveTheHandOver(t *testing.T) {
	large := strings.Repeat("x", 40_000)
	conn, r := dial(t)
	go io.WriteString(conn, request("/pub?a", "authorization: secret\r\n", "1")+"\r\n"+request("/mpub?b", "", large)+request("/pub", "", "")+
		"\r\n"+request("/other", "", "4")+request("/pub?c", "", large))
	for i, want := range []string{"/pub?a [secret] 1", "/mpub?b [] " + large, "/pub [] ", "/other [] 4", "/pub?c [] " + large} {
		if server, got := readReply(t, r); got != want+" <nil>" || i >= 3 && server != "net/http" {
			t.Errorf("reply %d from %s: %.40q, want %.40q", i, server, got, want)
		}
	}
}

func TestWhatIsLeftToNetHTTP(t *testing.T) {
	plain := request("/pub?a", "", "body")
	for name, text := range map[string]string{
		"a browser":    request("/pub?a", "Origin: https://example.com\r\n", "body"),
		"a large body": request("/pub?a", "", "body"+strings.Repeat(" ", maxRequestSize)),
		"a large head": request("/pub?a", "Accept: "+strings.Repeat("x", idleBufferSize)+"\r\n", "body"),
		"closing":      request("/pub?a", "Connection: close\r\n", "body"),
		"chunked":      request("/pub?a", "Transfer-Encoding: chunked\r\n", "4\r\nbody\r\n0\r\n\r\n"),
		"two lengths":  request("/pub?a", "Content-Length: 4\r\n", "body"),
		"bare LF":      strings.ReplaceAll(plain, "\r\n", "\n"),
		"cut short":    strings.Replace(plain, ": 4", ": 5", 1),
	} {
		conn, r := dial(t)
		io.WriteString(conn, text)
		conn.CloseWrite()
		if server, got := readReply(t, r); server != "net/http" || !strings.HasPrefix(got, "/pub?a [] body") {
			t.Errorf("%s: %s answered %.40q", name, server, got)
		}
	}
}

// A repeater sends one request over and over, a few bytes at a time.
type repeater struct {
	net.Conn
	text          string
	sent, replies int
}

func (c *repeater) Read(p []byte) (int, error) {
	n := copy(p[:min(len(p), 7)], c.text[c.sent%len(c.text):])
	c.sent += n
	return n, nil
}

func (c *repeater) Write(p []byte) (int, error) {
	if c.replies--; c.replies < 0 {
		return 0, io.ErrClosedPipe
	}
	return len(p), nil
}

func (*repeater) RemoteAddr() net.Addr            { return new(net.TCPAddr) }
func (*repeater) SetDeadline(time.Time) error     { return nil }
func (*repeater) SetReadDeadline(time.Time) error { return nil }

func TestPlainRequestsStayAndAllocateNothing(t *testing.T) {
	const requests = 1000
	conn := &repeater{text: request("/pub?topic=t", "User-Agent: a/1\r\nAccept: */*\r\nConnection: Keep-Alive\r\nAuthorization: Bearer s\r\n", "m")}
	ok := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "OK") })
	allocations := testing.AllocsPerRun(1, func() {
		conn.sent, conn.replies = 0, requests
		if newSession(t.Context(), conn, ok).serve() != nil {
			t.Error("the connection was handed over")
		}
	})
	// The race detector makes net/http's pool of header sorters forgetful.
	if allocations > requests*0.9 {
		t.Errorf("%v allocations for %d requests", allocations, requests)
	}
}

// FuzzParseHead checks that net/http reads the same in whatever is accepted.
func FuzzParseHead(f *testing.F) {
	f.Add([]byte(request("/pub?topic=t%23e", "authorization:  Bearer s \r\nConnection: keep-alive\r\n", "body")))
	f.Add([]byte(request("/mpub", "Content-Type: a\r\nAccept-Encoding: gzip\r\n", "")))
	f.Fuzz(func(t *testing.T, input []byte) {
		h, err := parseHead(input)
		if err != nil {
			return
		}
		if _, err := parseHead(input[:h.size-1]); err != errIncomplete {
			t.Errorf("all but the last byte gives %v", err)
		}
		in := bufio.NewReader(bytes.NewReader(input[:h.size]))
		r, err := http.ReadRequest(in)
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprintf("POST %s %q %q %q %d false 0", h.path, h.query, h.host, h.authorization, h.bodySize)
		want := fmt.Sprintf("%s %s %q %q %q %d %v %d", r.Method, r.URL.Path, r.URL.RawQuery, r.Host, r.Header.Get("Authorization"), r.ContentLength, r.Close, in.Buffered())
		if got != want {
			t.Errorf("got %s, net/http has %s", got, want)
		}
	})
}
