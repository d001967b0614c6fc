package httpapi

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"nsq/internal/certtest"
)

func TestClientFollowsHTTPSPort(t *testing.T) {
	ca := certtest.NewCA(t)
	secure := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.Method, "|", r.URL, "|", r.Header.Get("Accept"), "|", r.Header.Get("Content-Type"), "|", r.Header.Get("Authorization"), "|", string(body))
	}))
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue("nsqd").TLS}}
	secure.StartTLS()
	defer secure.Close()
	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"message": "TLS_REQUIRED", "https_port": %d}`, secure.Listener.Addr().(*net.TCPAddr).Port)
	}))
	defer plain.Close()

	client := NewClient(ClientConfig{TLS: &tls.Config{RootCAs: ca.Pool}})
	defer client.Close()
	got, err := client.Do(t.Context(), Request{Method: "PUT", URL: plain.URL + "/a?b=c", Header: http.Header{"Authorization": {"Bearer s"}}, Body: []byte("{}")})
	if want := "PUT|/a?b=c|application/vnd.nsq; version=1.0|application/json|Bearer s|{}"; string(got) != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestClientErrors(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/forbidden":
			writeError(w, NewError(http.StatusForbidden, "FORBIDDEN"))
		case "/long":
			io.WriteString(w, "[1,2,3,4,5]")
		case "/hang":
			<-r.Context().Done()
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/drop":
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	for path, want := range map[string]string{
		"/forbidden": `got response 403 Forbidden "{\"message\":\"FORBIDDEN\"}"`,
		"/long":      "longer than 10 bytes",
		"/hang":      "exceeded",
		"/loop":      "10 redirects",
		"/drop":      "EOF",
		"/empty":     "unexpected end of JSON",
	} {
		cfg := ClientConfig{MaxReplyBytes: 10}
		if path == "/hang" {
			cfg.RequestTimeout = 10 * time.Millisecond
		}
		err := NewClient(cfg).GetJSON(t.Context(), server.URL+path+"?secret=hunter2", new(any))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no secret", path, err, want)
		}
	}
}

func TestRedirectCarriesNoReferer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			http.Redirect(w, r, "/new", http.StatusFound)
			return
		}
		fmt.Fprint(w, "referer:", r.Referer())
	}))
	defer server.Close()
	got, err := NewClient(ClientConfig{}).Do(t.Context(), Request{URL: server.URL + "/old?secret=hunter2"})
	if string(got) != "referer:" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
