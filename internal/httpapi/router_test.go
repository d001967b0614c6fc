package httpapi

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/logging"
)

var discard = slog.New(slog.DiscardHandler)

func testRouter(t *testing.T, log io.Writer) *Router {
	rt, err := NewRouter(logging.New(log, logging.Text, "", logging.Info).Logger, []string{"https://admin.test"})
	if err != nil {
		t.Fatal(err)
	}
	add := func(method, path string, reply func(http.ResponseWriter) error) {
		handler := func(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) error { return reply(w) }
		rt.Add(Route{Method: method, Path: path, Handler: handler, Quiet: path == "/pub"})
	}
	add("GET", "/json", func(w http.ResponseWriter) error { return JSON(w, []int{1, 2}) })
	add("GET", "/ping", func(w http.ResponseWriter) error { return Plain(w, 500, "NOK") })
	add("POST", "/pub", func(w http.ResponseWriter) error { return Text(w, "OK") })
	add("POST", "/empty", Empty)
	add("GET", "/limit", func(http.ResponseWriter) error { return BadRequest("TOO_BIG").Detailf("%d is too big.", 5) })
	add("GET", "/broken", func(http.ResponseWriter) error { return errors.New("private cause") })
	add("GET", "/panic", func(http.ResponseWriter) error { panic("private panic") })
	return rt
}

func TestReplies(t *testing.T) {
	const json, text = "application/json; charset=utf-8", "text/plain; charset=utf-8"
	for _, tc := range []struct {
		request           string
		status            int
		contentType, body string
		versioned         bool
		header, logged    string
	}{
		{request: "GET /json?a=b", status: 200, contentType: json, body: "[1,2]", versioned: true, logged: "INFO: 200 GET /json?a=b (192.0.2.1:1234) "},
		{request: "GET /ping", status: 500, contentType: text, body: "NOK", logged: "500 GET /ping"},
		{request: "POST /pub", status: 200, contentType: text, body: "OK", versioned: true},
		{request: "POST /empty", status: 200, versioned: true, logged: "200 POST"},
		{request: "GET /limit", status: 400, contentType: json, body: `{"message":"TOO_BIG","detail":"5 is too big."}`, versioned: true, logged: "400 GET"},
		{request: "GET /broken", status: 500, contentType: json, body: `{"message":"INTERNAL_ERROR"}`, versioned: true, logged: "private cause"},
		{request: "GET /panic", status: 500, contentType: json, body: `{"message":"INTERNAL_ERROR"}`, versioned: true, logged: "private panic"},
		{request: "GET /nowhere", status: 404, contentType: json, body: `{"message":"NOT_FOUND"}`, versioned: true, logged: "404 GET"},
		{request: "GET /pub", status: 405, contentType: json, body: `{"message":"METHOD_NOT_ALLOWED"}`, versioned: true, header: "Allow=OPTIONS, POST", logged: "405 GET"},
		{request: "OPTIONS /json", status: 200, header: "Allow=GET, OPTIONS"},
		{request: "POST /PUB/?topic=a", status: 307, header: "Location=/pub?topic=a"},
	} {
		var log strings.Builder
		w := httptest.NewRecorder()
		method, target, _ := strings.Cut(tc.request, " ")
		testRouter(t, &log).ServeHTTP(w, httptest.NewRequest(method, target, nil))

		h := w.Header()
		name, value, _ := strings.Cut(tc.header, "=")
		if w.Code != tc.status || w.Body.String() != tc.body || h.Get("Content-Type") != tc.contentType ||
			(h.Get("X-NSQ-Content-Type") == "nsq; version=1.0") != tc.versioned || h.Get(name) != value {
			t.Errorf("%s: got %d %v %q", tc.request, w.Code, h, w.Body)
		}
		if !strings.Contains(log.String(), tc.logged) || tc.logged == "" && log.Len() > 0 {
			t.Errorf("%s: logged %q, want %q", tc.request, &log, tc.logged)
		}
	}
}

func TestCrossOriginWritesAreRefused(t *testing.T) {
	rt := testRouter(t, io.Discard)
	for _, tc := range []struct {
		method, path, origin, site string
		status                     int
	}{
		{"POST", "/pub", "", "", 200},
		{"POST", "/pub", "http://example.com", "same-origin", 200},
		{"POST", "/pub", "https://admin.test", "cross-site", 200},
		{"GET", "/json", "https://other.test", "cross-site", 200},
		{"POST", "/pub", "https://other.test", "cross-site", 403},
		{"POST", "/empty", "https://other.test", "", 403},
	} {
		r, w := httptest.NewRequest(tc.method, tc.path, nil), httptest.NewRecorder()
		r.Header.Set("Origin", tc.origin)
		r.Header.Set("Sec-Fetch-Site", tc.site)
		if rt.ServeHTTP(w, r); w.Code != tc.status {
			t.Errorf("%+v: got %d %s", tc, w.Code, w.Body)
		}
	}
	if err := CheckOrigins([]string{"admin.test"}); err == nil {
		t.Error("an origin without a scheme was accepted")
	}
}

func FuzzQueryAgreesWithNetURL(f *testing.F) {
	for _, seed := range []string{"topic=a&topic=b", "topic", "&&to%70ic=a%23b+c=d", "a=1;b", "x=%zz&topic=a", "topic=%2&6", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		if strings.Count(raw, "&") >= 10000 {
			t.Skip("net/url has a limit that we do not need")
		}
		want, wantErr := url.ParseQuery(raw)
		q, err := ParseQuery(&http.Request{URL: &url.URL{RawQuery: raw}})
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got %v, want %v", err, wantErr)
		}
		if got, ok := q.Get("topic"); err == nil && (got != want.Get("topic") || ok != want.Has("topic")) {
			t.Errorf("got %q, %t; want %v", got, ok, want)
		}
	})
}

func TestQueryAllocatesNothing(t *testing.T) {
	r := httptest.NewRequest("POST", "/pub?defer=5&topic=orders", nil)
	allocs := testing.AllocsPerRun(100, func() {
		q, _ := ParseQuery(r)
		if topic, _ := q.Name("topic"); topic != "orders" {
			t.Errorf("topic is %q", topic)
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestServeStopsWhateverPeersDo(t *testing.T) {
	t.Parallel()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	stalls := []string{
		"",
		"GET / HTTP/1.1\r\nHo",
		"POST /body HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\nhalf",
		"GET /unread HTTP/1.1\r\nHost: x\r\n\r\n",
		"GET /waiting HTTP/1.1\r\nHost: x\r\n\r\n",
	}
	entered, left := make(chan bool, len(stalls)), make(chan bool, len(stalls))
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		entered <- true
		switch r.URL.Path {
		case "/body":
			io.Copy(io.Discard, r.Body)
		case "/unread":
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 1<<20))
			}
		default:
			<-r.Context().Done()
		}
		left <- true
	})
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- Serve(ctx, ln, handler, discard) }()

	for _, request := range stalls {
		conn, err := net.Dial("tcp", ln.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		io.WriteString(conn, request)
	}
	for range 3 {
		<-entered
	}
	stop()
	if err := <-done; err != nil || len(left) != 3 {
		t.Errorf("Serve returned %v after %d of 3 handlers", err, len(left))
	}
}
