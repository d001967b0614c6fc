package consume

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/nsqio/go-nsq"

	"nsq/internal/httpapi"
)

func TestLookupURL(t *testing.T) {
	for lookupd, want := range map[string]string{
		"host:4161":                "http://host:4161/lookup?topic=a%23ephemeral",
		"https://host:443/":        "https://host:443/lookup?topic=a%23ephemeral",
		"http://host:80/find?dc=1": "http://host:80/find?dc=1&topic=a%23ephemeral",
		"host":                     "",
		"tcp://host:4160":          "",
	} {
		if got, err := lookupURL(lookupd, "a#ephemeral"); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", lookupd, got, err, want)
		}
	}
}

func TestLookupSendsTheSecretUnlessToldNotTo(t *testing.T) {
	seen := make(chan string, 1)
	lookupd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("Authorization")
		fmt.Fprint(w, `{"producers":[{"broadcast_address":"::1","tcp_port":7}]}`)
	}))
	defer lookupd.Close()

	for send, want := range map[bool]string{true: "Bearer s3", false: ""} {
		config := nsq.NewConfig()
		config.AuthSecret, config.LookupdAuthorization = "s3", send
		c := &consumer{opts: &Options{Config: config}, topic: "t"}
		addrs, err := c.lookup(t.Context(), httpapi.NewClient(httpapi.ClientConfig{}), lookupd.URL)
		if err != nil || !slices.Equal(addrs, []string{"[::1]:7"}) {
			t.Fatalf("got %v, %v", addrs, err)
		}
		if got := <-seen; got != want {
			t.Errorf("Authorization %q, want %q", got, want)
		}
	}
}

func TestFailedLookupLogsNoPassword(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	client := httpapi.NewClient(httpapi.ClientConfig{})
	defer client.Close()
	for _, lookupd := range []string{"me:hunter2@" + server.Listener.Addr().String(), "tcp://me:hunter2@host"} {
		var log strings.Builder
		c := &consumer{opts: &Options{Config: nsq.NewConfig()}, log: slog.New(slog.NewTextHandler(&log, nil))}
		c.poll(t.Context(), client, lookupd)
		if !strings.Contains(log.String(), "me:xxxxx@") || strings.Contains(log.String(), "hunter2") {
			t.Errorf("logged %s", &log)
		}
	}
}
