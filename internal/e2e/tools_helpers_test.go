package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"nsq/internal/proctest"
)

// toolsRetryAtOnce makes a consumer retry a failed message without waiting.
var toolsRetryAtOnce = []string{"--consumer-opt=default_requeue_delay,0s", "--consumer-opt=backoff_multiplier,1ms", "--consumer-opt=max_backoff_duration,5ms"}

// A toolsNode is an nsqd for the tools to talk to.
type toolsNode struct {
	*proctest.Process
	t         *testing.T
	tcp, http string
}

func toolsStartNode(t *testing.T, flags ...string) *toolsNode {
	t.Helper()
	p := proctest.Start(t, "nsqd", append([]string{
		"--tcp-address=127.0.0.1:0", "--http-address=127.0.0.1:0", "--broadcast-address=127.0.0.1", "--data-path=" + t.TempDir(),
	}, flags...)...)
	return &toolsNode{p, t, p.Addr("TCP"), p.Addr("HTTP")}
}

func toolsStartLookupd(t *testing.T) *proctest.Process {
	return proctest.Start(t, "nsqlookupd", "--tcp-address=127.0.0.1:0", "--http-address=127.0.0.1:0", "--broadcast-address=127.0.0.1")
}

// toolsAwaitListed waits until a lookupd names a node for the topic.
func toolsAwaitListed(t *testing.T, lookupd *proctest.Process, topic string) {
	t.Helper()
	proctest.Eventually(t, "the lookupd to list "+topic, func() bool {
		_, body := toolsRequest(t, "GET", lookupd.Addr("HTTP"), "/lookup?topic="+topic, "")
		return strings.Contains(body, "tcp_port")
	})
}

func toolsRequest(t *testing.T, method, addr, path, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequest(method, "http://"+addr+path, strings.NewReader(body))
	toolsMust(t, err)
	resp, err := http.DefaultClient.Do(req)
	toolsMust(t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	toolsMust(t, err)
	return resp.StatusCode, string(reply)
}

func (n *toolsNode) post(path, body string) {
	n.t.Helper()
	if status, reply := toolsRequest(n.t, "POST", n.http, path, body); status != http.StatusOK {
		n.t.Fatalf("POST %s: %d %s", path, status, reply)
	}
}

func (n *toolsNode) publish(topic string, bodies ...string) {
	n.t.Helper()
	n.post("/mpub?topic="+topic, strings.Join(bodies, "\n"))
}

// consume starts a tool on channel c of topic t.
func (n *toolsNode) consume(tool string, flags ...string) *proctest.Process {
	n.t.Helper()
	return proctest.Start(n.t, tool, append([]string{"--topic=t", "--channel=c", "--nsqd-tcp-address=" + n.tcp}, flags...)...)
}

// take removes count messages from channel c of topic t, and returns them.
func (n *toolsNode) take(count int, flags ...string) []string {
	n.t.Helper()
	tail := n.consume("nsq_tail", append(flags, fmt.Sprint("-n=", count))...)
	toolsWantExit(n.t, tail.Wait(), 0)
	return toolsLines(tail.Stdout())
}

type toolsChannel struct {
	Depth    int
	InFlight int `json:"in_flight_count"`
	Deferred int `json:"deferred_count"`
	Requeues int `json:"requeue_count"`
	Messages int `json:"message_count"`
}

func (c toolsChannel) unfinished() int { return c.Depth + c.InFlight + c.Deferred }

// stats returns how many messages a topic has had, and the state of its channel c.
func (n *toolsNode) stats(topic string) (published int, c toolsChannel) {
	n.t.Helper()
	var stats struct {
		Topics []struct {
			Messages int `json:"message_count"`
			Channels []toolsChannel
		}
	}
	_, body := toolsRequest(n.t, "GET", n.http, "/stats?format=json&topic="+topic, "")
	toolsMust(n.t, json.Unmarshal([]byte(body), &stats))
	for _, topic := range stats.Topics {
		if published = topic.Messages; len(topic.Channels) > 0 {
			c = topic.Channels[0]
		}
	}
	return published, c
}

// await waits for a state of channel c of topic t.
func (n *toolsNode) await(what string, reached func(toolsChannel) bool) {
	n.t.Helper()
	proctest.Eventually(n.t, what, func() bool {
		_, c := n.stats("t")
		return reached(c)
	})
}

func (n *toolsNode) awaitFinished(count int) {
	n.t.Helper()
	n.await("every message to be finished", func(c toolsChannel) bool { return c.Messages == count && c.unfinished() == 0 })
}

// A toolsProxy is a lasting address for a server that restarts on another port.
// While it has no server it hangs up on everyone.
type toolsProxy struct {
	addr   string
	target atomic.Value
	sent   proctest.Buffer // by the clients
}

func toolsStartProxy(t *testing.T, target string) *toolsProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	toolsMust(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &toolsProxy{addr: listener.Addr().String()}
	p.target.Store(target)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", p.target.Load().(string))
			if err != nil {
				client.Close()
				continue
			}
			go func() { io.Copy(server, io.TeeReader(client, &p.sent)); server.Close() }()
			go func() { io.Copy(client, server); client.Close() }()
		}
	}()
	return p
}

// toolsRefusingAddr returns an address that refuses connections. It is the near
// end of an open one, so that no other test can start listening there.
func toolsRefusingAddr(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	toolsMust(t, err)
	t.Cleanup(func() { listener.Close() })
	conn, err := net.Dial("tcp", listener.Addr().String())
	toolsMust(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

// toolsBodies returns count distinct bodies, in sorted order.
func toolsBodies(count int) (bodies []string) {
	for i := range count {
		bodies = append(bodies, fmt.Sprintf("message %07d of the test", i))
	}
	return bodies
}

func toolsLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func toolsWantSame(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %d lines, starting %.40q; want %d, starting %.40q", len(got), got[:min(5, len(got))], len(want), want[:min(5, len(want))])
	}
}

// toolsWantEach allows any order, and repeats.
func toolsWantEach(t *testing.T, got, sortedWant []string) {
	t.Helper()
	toolsWantSame(t, slices.Compact(slices.Sorted(slices.Values(got))), sortedWant)
}

func toolsWantExit(t *testing.T, got, want int) {
	t.Helper()
	if got != want {
		t.Fatalf("exit code %d, want %d", got, want)
	}
}

func toolsMust(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
