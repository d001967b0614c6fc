package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"nsq/internal/tool"
	"nsq/internal/version"
)

func clientFor(args ...string) (*client, error) {
	cmd := tool.New("nsq_to_http", "", "")
	cmd.SetOutput(io.Discard)
	opts := requestFlags(cmd)
	if err := cmd.Parse(args); err != nil {
		return nil, err
	}
	return newClient(opts, 1)
}

func TestRequests(t *testing.T) {
	seen := make(chan string, 1)
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/again", http.StatusMovedPermanently)
			return
		case "/again":
			http.Redirect(w, r, "/here", http.StatusTemporaryRedirect)
			return
		}
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprintf("%s %s%s|%s|%s|%s|%s", r.Method, r.Host, r.RequestURI, r.UserAgent(), r.Header.Get("Content-Type"), r.Header["X-A"], body)
	}))
	defer endpoint.Close()
	host, agent := endpoint.Listener.Addr().String(), "nsq_to_http v"+version.Number

	for want, args := range map[string][]string{
		"POST " + host + "/here|" + agent + "|application/octet-stream|[]|a b&%s\n": {"--post", endpoint.URL + "/moved"},
		"GET " + host + "/a%2Fb?q=a+b%26%25s%0A&r=%20|" + agent + "||[]|":           {"--get", endpoint.URL + "/a%2Fb?q=%s&r=%20"},
		"POST other/|me|text/plain|[2: 3]|a b&%s\n": {
			"--post", endpoint.URL, "--content-type=text/plain",
			"--header=x-a:1", "--header= X-A : 2: 3 ", "--header=user-agent: me", "--header=Host: other",
		},
	} {
		c, err := clientFor(args...)
		if err == nil {
			err = c.send(t.Context(), 0, []byte("a b&%s\n"))
		}
		if err != nil {
			t.Fatalf("%q: %v", args, err)
		}
		if got := <-seen; got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestWhichStatusIsSuccess(t *testing.T) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.WriteHeader(status)
	}))
	defer endpoint.Close()
	for request, ok := range map[string]bool{
		"post 200": true, "post 204": true, "post 304": false, "post 404": false, "post 500": false,
		"get 200": true, "get 204": false,
	} {
		method, status, _ := strings.Cut(request, " ")
		c, err := clientFor("--"+method, endpoint.URL+"/"+status+"?m=%s")
		if err != nil {
			t.Fatal(err)
		}
		if err := c.send(t.Context(), 0, []byte("m")); (err == nil) != ok {
			t.Errorf("%s: %v", request, err)
		}
	}
}

func TestBadRequestFlags(t *testing.T) {
	for want, args := range map[string][]string{
		"exactly one of":  {"--get=http://h/%s", "--post=http://h/"},
		"is required":     {},
		"exactly once":    {"--get=http://h/%s/%s"},
		"hold %s":         {"--get=http://h/"},
		"not an http":     {"--post=h:80/path"},
		"only to --post":  {"--get=http://h/%s", "--content-type=text/plain"},
		"--content-type":  {"--post=http://h/", "--content-type="},
		`"Name"`:          {"--header=Name"},
		`"Name: "`:        {"--header=Name: "},
		`": value"`:       {"--header=: value"},
		`"A: b\r\nC: d"`:  {"--header=A: b\r\nC: d"},
		"not be negative": {"--post=http://h/", "--http-client-request-timeout=-1s"},
	} {
		if _, err := clientFor(args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", args, err, want)
		}
	}
}

func TestPasswordsStayOutOfTheLog(t *testing.T) {
	c, err := clientFor("--post=http://me:secret@h/")
	if err != nil || c.names[0] != "http://me:xxxxx@h/" {
		t.Errorf("got %+v, %v", c, err)
	}
}
