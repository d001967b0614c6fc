package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"nsq/internal/proctest"
)

// A toolsEndpoint refuses each body so many times, and then keeps it.
type toolsEndpoint struct {
	*httptest.Server

	mu    sync.Mutex
	tries map[string]int
	kept  []string
}

func toolsStartEndpoint(t *testing.T, failures int) *toolsEndpoint {
	e := &toolsEndpoint{tries: make(map[string]int)}
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.tries[string(body)]++; err != nil || e.tries[string(body)] <= failures {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		e.kept = append(e.kept, string(body))
	}))
	t.Cleanup(e.Close)
	return e
}

func (e *toolsEndpoint) bodies() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.kept)
}

func TestToHTTPOutlastsEightFailures(t *testing.T) {
	t.Parallel()
	node, endpoint, bodies := toolsStartNode(t), toolsStartEndpoint(t, 8), toolsBodies(10)
	node.publish("t", bodies...)
	tool := node.consume("nsq_to_http", append(toolsRetryAtOnce, "--post="+endpoint.URL, "--status-every=10")...)
	node.awaitFinished(len(bodies))
	toolsWantEach(t, endpoint.bodies(), bodies)
	tool.WaitLog(`\[aggregate\]: finished 10 - 99th: \d+\.\d\dms - 95th: \d+\.\d\dms - avg: \d+\.\d\dms\n`)
	toolsWantExit(t, tool.Stop(), 0)
}

func TestToHTTPOutlastsARestart(t *testing.T) {
	t.Parallel()
	node, bodies := toolsStartNode(t), toolsBodies(600)
	before, after := toolsStartEndpoint(t, 0), toolsStartEndpoint(t, 0)
	proxy := toolsStartProxy(t, before.Listener.Addr().String())
	node.publish("t", bodies[:500]...)
	node.consume("nsq_to_http", append(toolsRetryAtOnce, "--post=http://"+proxy.addr, "--n=10")...)
	proctest.Eventually(t, "a first request", func() bool { return len(before.bodies()) > 0 })

	proxy.target.Store("")
	before.Close()
	node.publish("t", bodies[500:]...)
	node.await("failures", func(c toolsChannel) bool { return c.Requeues >= 8 })
	proxy.target.Store(after.Listener.Addr().String())
	node.awaitFinished(len(bodies))
	toolsWantEach(t, append(before.bodies(), after.bodies()...), bodies)
}

func TestToHTTPFailureDefersAndPauses(t *testing.T) {
	t.Parallel()
	node, endpoint := toolsStartNode(t), toolsStartEndpoint(t, 1)
	node.publish("t", "a", "b")
	tool := node.consume("nsq_to_http", "--post="+endpoint.URL, "--max-in-flight=1", "--consumer-opt=backoff_multiplier,1m")
	node.await("a deferred message", func(c toolsChannel) bool { return c.Deferred == 1 })
	toolsWantExit(t, tool.Stop(), 0)
	if _, c := node.stats("t"); c.Deferred != 1 || c.Depth != 1 {
		t.Errorf("the channel is %+v, want the second message untouched", c)
	}
}

func TestToHTTPDelayGrowsWithAttemptsUpToItsCap(t *testing.T) {
	t.Parallel()
	node, endpoint := toolsStartNode(t), toolsStartEndpoint(t, 4)
	proxy := toolsStartProxy(t, node.tcp)
	node.publish("t", "m")
	proctest.Start(t, "nsq_to_http", "--topic=t", "--nsqd-tcp-address="+proxy.addr, "--post="+endpoint.URL,
		"--consumer-opt=default_requeue_delay,2ms", "--consumer-opt=max_requeue_delay,7ms", "--consumer-opt=max_backoff_duration,0s")
	node.awaitFinished(1)
	var delays []string
	for _, match := range regexp.MustCompile(`REQ \w+ (\d+)\n`).FindAllStringSubmatch(proxy.sent.String(), -1) {
		delays = append(delays, match[1])
	}
	toolsWantSame(t, delays, []string{"2", "4", "6", "7"})
}

func TestToHTTPToAllStopsAtTheFirstFailure(t *testing.T) {
	t.Parallel()
	node := toolsStartNode(t)
	before, failing, after := toolsStartEndpoint(t, 0), toolsStartEndpoint(t, 2), toolsStartEndpoint(t, 0)
	node.publish("t", "m")
	node.consume("nsq_to_http", append(toolsRetryAtOnce, "--mode=all", "--post="+before.URL, "--post="+failing.URL, "--post="+after.URL)...)
	node.awaitFinished(1)
	toolsWantSame(t, before.bodies(), []string{"m", "m", "m"})
	toolsWantSame(t, after.bodies(), []string{"m"})
}

func TestToHTTPDestinations(t *testing.T) {
	t.Parallel()
	node, published := toolsStartNode(t), 0
	for _, tt := range []struct {
		flag          string
		failures      int // of the first endpoint
		first, second int
	}{
		{"--mode=round-robin", 0, 5, 5},
		{"--mode=hostpool", 100, 0, 10},
		{"--mode=all", 0, 10, 10},
		{"--sample=0", 0, 0, 0},
	} {
		first, second := toolsStartEndpoint(t, tt.failures), toolsStartEndpoint(t, 0)
		node.publish("t", toolsBodies(10)...)
		published += 10
		tool := node.consume("nsq_to_http", append(toolsRetryAtOnce, tt.flag, "--post="+first.URL, "--post="+second.URL)...)
		node.awaitFinished(published)
		toolsWantExit(t, tool.Stop(), 0)
		if a, b := len(first.bodies()), len(second.bodies()); a != tt.first || b != tt.second {
			t.Errorf("%s: the endpoints took %d and %d, want %d and %d", tt.flag, a, b, tt.first, tt.second)
		}
	}
}

func TestToHTTPStopCompletesRequests(t *testing.T) {
	t.Parallel()
	proceed := make(chan struct{})
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		select {
		case <-proceed:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(endpoint.Close)
	node := toolsStartNode(t)
	node.publish("t", "slow")
	tool := node.consume("nsq_to_http", "--post="+endpoint.URL)
	node.await("a delivery", func(c toolsChannel) bool { return c.InFlight == 1 })
	tool.Signal(syscall.SIGTERM)
	proctest.Eventually(t, "CLS", func() bool {
		_, stats := toolsRequest(t, "GET", node.http, "/stats?format=json", "")
		return strings.Contains(stats, `"state":4`)
	})
	tool.Signal(syscall.SIGTERM) // as timeout(1) does
	close(proceed)
	toolsWantExit(t, tool.Wait(), 0)
	node.awaitFinished(1)
}

func TestToNSQOutlastsEightFailuresAndARestart(t *testing.T) {
	t.Parallel()
	source, bodies, data := toolsStartNode(t), toolsBodies(10_000), "--data-path="+t.TempDir()
	proxy := toolsStartProxy(t, "")
	source.publish("t", bodies[0])
	tool := source.consume("nsq_to_nsq", append(toolsRetryAtOnce, "--destination-nsqd-tcp-address="+proxy.addr, "--status-every=0")...)
	source.await("eight failures", func(c toolsChannel) bool { return c.Requeues >= 8 })

	destination := toolsStartNode(t, data)
	proxy.target.Store(destination.tcp)
	source.awaitFinished(1)
	source.publish("t", bodies[1:5000]...)
	proxy.target.Store("")
	destination.Kill()
	source.publish("t", bodies[5000:]...)

	destination = toolsStartNode(t, data, "--max-body-size=1000")
	proxy.target.Store(destination.tcp)
	source.awaitFinished(len(bodies))
	toolsWantExit(t, tool.Stop(), 0)

	destination.post("/channel/create?topic=t&channel=c", "")
	var held int
	destination.await("the backlog", func(c toolsChannel) bool { held = c.Depth; return held > 0 })
	toolsWantEach(t, destination.take(held), bodies)
}

func TestToNSQFiltersAndSpreads(t *testing.T) {
	t.Parallel()
	source, first, second := toolsStartNode(t), toolsStartNode(t), toolsStartNode(t, "--max-msg-size=20")
	source.publish("t",
		`{"k":1,"n":1}`, `not json`, `{"k":2,"n":2}`, `{"k":1,"n":3}`, `{"n":4}`,
		`{"k":1,"n":5}`, `{"k":1,"n":"too long for the second"}`, `{"k":1,"n":7}`, `{"k":1,"n":8}`)
	source.consume("nsq_to_nsq", "--destination-topic=copy", "--mode=round-robin", "--consumer-opt=max_backoff_duration,0s",
		"--destination-nsqd-tcp-address="+first.tcp, "--destination-nsqd-tcp-address="+second.tcp,
		"--require-json-field=k", "--require-json-value=1", "--whitelist-json-field=n")
	source.await("two failures", func(c toolsChannel) bool { return c.Deferred == 2 && c.unfinished() == 2 })

	for node, want := range map[*toolsNode][]string{first: {`{"n":1}`, `{"n":5}`, `{"n":7}`}, second: {`{"n":3}`, `{"n":8}`}} {
		toolsWantSame(t, node.take(len(want), "--topic=copy"), want)
	}
}

func TestMaxAttemptsDropsWhenAskedTo(t *testing.T) {
	t.Parallel()
	node, endpoint := toolsStartNode(t), toolsStartEndpoint(t, 2)
	node.publish("t", "doomed")
	tool := node.consume("nsq_to_http", append(toolsRetryAtOnce, "--post="+endpoint.URL, "--consumer-opt=max_attempts,2")...)
	tool.WaitLog("past max_attempts.* attempts=3")
	node.awaitFinished(1)
	toolsWantSame(t, endpoint.bodies(), nil)
}
