package announce

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"nsq/internal/proctest"
)

// serveChannels gives a fake lookupd an HTTP port, which answers with the JSON
// array that channels returns.
func (n *node) serveChannels(address string, channels func(*http.Request) string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"channels":%s}`, channels(r))
	}))
	n.t.Cleanup(server.Close)
	n.lookupds[address].identity = fmt.Sprintf(`{"broadcast_address":"127.0.0.1","http_port":%d}`, server.Listener.Addr().(*net.TCPAddr).Port)
}

func (n *node) startConnected() {
	n.start()
	proctest.Eventually(n.t, "the lookupds", func() bool { return n.Connected()["a:1"] && n.Connected()["b:1"] })
}

func (n *node) expectDeclared(want ...string) {
	n.t.Helper()
	if got := n.DeclaredChannels("new#ephemeral"); !slices.Equal(got, want) {
		n.t.Errorf("got %q, want %q", got, want)
	}
}

func TestDeclaredChannelsAreTheUnion(t *testing.T) {
	t.Parallel()
	n := newNode(t, "a:1", "b:1", "c:1")
	n.serveChannels("a:1", func(*http.Request) string { return `["y","x","tail#ephemeral"]` })
	n.serveChannels("b:1", func(r *http.Request) string {
		if got := r.URL.String(); got != "/channels?topic=new%23ephemeral" {
			t.Errorf("asked %s", got)
		}
		return `["x","z","not valid"]`
	})
	n.lookupds["c:1"].down = true
	n.startConnected()
	n.expectDeclared("x", "y", "z")
}

// The HTTP client has no time-out here, so any wait for b would last for ever.
func TestHangingLookupdIsNotWaitedForTwice(t *testing.T) {
	t.Parallel()
	n := newNode(t, "a:1", "b:1")
	var asked atomic.Int32
	recovered := make(chan struct{})
	n.serveChannels("a:1", func(*http.Request) string { return `["x"]` })
	n.serveChannels("b:1", func(r *http.Request) string {
		asked.Add(1)
		select {
		case <-recovered:
		case <-r.Context().Done():
		}
		return `["y"]`
	})
	n.startConnected()

	b := n.lookupds["b:1"]
	b.with(func() { b.hung = true })
	for range 50 {
		n.create("new")
		n.expectDeclared("x")
	}
	if got := asked.Load(); got > 2 {
		t.Errorf("it was asked %d times, want the first query and one probe", got)
	}

	b.with(func() { b.hung = false })
	close(recovered)
	proctest.Eventually(t, "its answers to count again", func() bool { return len(n.DeclaredChannels("new")) == 2 })
}
