package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nsq/internal/cluster"
)

// startNode returns a node whose channel t/c takes 3 messages and finishes 2 between polls.
func startNode(t *testing.T) string {
	var polls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/info" {
			fmt.Fprint(w, "{}")
			return
		}
		n := polls.Add(1)
		fmt.Fprintf(w, `{"topics":[{"topic_name":"t","channels":[{"channel_name":"c","message_count":%d,"depth":%d,"backend_depth":1,
			"in_flight_count":2,"deferred_count":3,"requeue_count":4,"timeout_count":5,"client_count":6}]}]}`, 3*n, n)
	}))
	t.Cleanup(server.Close)
	return "--nsqd-http-address=" + server.Listener.Addr().String()
}

func TestRowsSumTheNodes(t *testing.T) {
	var out strings.Builder
	if code := run([]string{"--topic=t", "--channel=c", "--interval=1ms", "--count=25", startNode(t), startNode(t)}, &out); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	first := header + "   6000    4000 |       4       2       2     4     6 |       8      10           12      12\n"
	last := header + "   6000    4000 |      52      50       2     4     6 |       8      10          156      12\n"
	if got := out.String(); !strings.HasPrefix(got, first) || !strings.HasSuffix(got, last) || strings.Count(got, "\n") != 25+4 {
		t.Errorf("got:\n%s", got)
	}
}

func TestFailuresExit1(t *testing.T) {
	broken := httptest.NewServer(http.NotFoundHandler())
	defer broken.Close()
	node := startNode(t)
	for _, extra := range []string{
		"--channel=absent", "--topic=", "--count=0", "--interval=0", "--http-client-request-timeout=0",
		"--nsqd-http-address=" + broken.Listener.Addr().String(),
		"--nsqd-http-address=" + broken.URL,
		"--lookupd-http-address=" + broken.Listener.Addr().String(),
	} {
		var out strings.Builder
		if code := run([]string{"--topic=t", "--channel=c", "--count=1", node, extra}, &out); code != 1 || out.Len() > 0 {
			t.Errorf("with %s: exit code %d, output %q", extra, code, out.String())
		}
	}
}

func TestRestartBendsNoRate(t *testing.T) {
	sample := func(a, b int64) *cluster.Channel {
		return &cluster.Channel{Nodes: []*cluster.Channel{{Node: "a", MessageCount: a}, {Node: "b", MessageCount: b}}}
	}
	var table table
	table.add(sample(100, 5000), 2*time.Second)
	if got := table.add(sample(111, 3), 2*time.Second); !strings.HasPrefix(got, "      5       5 |") {
		t.Errorf("got %q, want only node a's 5 a second", got)
	}
}
