package nsqd_test

import (
	"strings"
	"sync"
	"testing"

	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
	"nsq/nsqd"
)

func TestStoredPolicyBeatsTheConfigFile(t *testing.T) {
	t.Parallel()
	n := start(t, "--config="+nsqtest.WriteFile(t, `
[[policy]]
topic = "^t$"
channel = "^c$"
max_attempts = 5

[[policy]]
topic = "^t"
ttl = "90m"
`))
	n.Create("t", "c", "d")
	const channel, stored = " /channel/policy?topic=t&channel=c", `{"ttl":"1m30s","max_depth":2,"overflow":"refuse","source":"stored"}`
	checkRows(t, n.Do, []row{
		{"GET /topic/policy?topic=t", "", 200, `{"ttl":"1h30m0s","source":"config"}`},
		{"GET /channel/policy?topic=t&channel=d", "", 200, `{"source":"none"}`},
		{"GET" + channel, "", 200, `{"max_attempts":5,"source":"config"}`},
		{"PUT" + channel, `{"ttl":"90s","max_depth":2}`, 200, stored},
		{"PUT" + channel, `{"max_depth":-1}`, 400, "INVALID_POLICY"},
		{"GET" + channel, "", 200, stored},
		{"PUT" + channel, stored, 200, stored},
		{"PUT" + channel, `{}`, 200, `{"source":"stored"}`},
		{"DELETE" + channel, "", 200, `{"max_attempts":5,"source":"config"}`},
		{"PUT /topic/policy?topic=t", `{"max_attempts":1}`, 400, "INVALID_POLICY"},
	})
}

func TestDepthAndAgeLimits(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Create("refusing", "c")
	n.Must("PUT /channel/policy?topic=refusing&channel=c", `{"max_depth":2}`)
	n.Publish("refusing", "a", "b")
	if reply := n.Do("POST /pub?topic=refusing", "c"); reply.Status != 503 || reply.Code != "QUEUE_FULL" || !strings.Contains(reply.Detail, "max_depth") {
		t.Errorf("got %d %s", reply.Status, reply.Body)
	}

	n.Create("dropping", "c", "aging")
	n.Must("PUT /channel/policy?topic=dropping&channel=c", `{"max_depth":2,"overflow":"drop_oldest"}`)
	n.Must("PUT /channel/policy?topic=dropping&channel=aging", `{"ttl":"1ms"}`)
	n.Publish("dropping", "a", "b", "c")
	n.AwaitChannel("dropping", "c", "dropped_count", 1)
	n.wantBodies("/channel/messages?topic=dropping&channel=c", "b", "c")
	n.AwaitChannel("dropping", "aging", "dropped_count", 3)
}

func TestDiskLimit(t *testing.T) {
	t.Parallel()
	n := start(t, "--max-disk-bytes=1000000")
	body := strings.Repeat("x", 300_000)
	var reply nsqtest.Reply
	for range 5 {
		reply = n.Do("POST /pub?topic=t", body)
	}
	if reply.Status != 503 || reply.Code != "DISK_FULL" || !strings.Contains(reply.Detail, "--max-disk-bytes") {
		t.Errorf("got %d %s", reply.Status, reply.Body)
	}
	n.Must("POST /topic/delete?topic=t", "")
	proctest.Eventually(t, "publishing to resume", func() bool { return n.Do("POST /pub?topic=t", body).Status == 200 })
}

func TestLargeBodiesTakeTurnsForMemory(t *testing.T) {
	t.Parallel()
	n := start(t, "--max-mem-bytes=100000")
	const publishers = 4
	body := strings.Repeat("x", 300_000)
	var wg sync.WaitGroup
	for range publishers {
		wg.Go(func() {
			checkRows(t, n.Do, []row{{"POST /pub?topic=t", body, 200, "OK"}, {"POST /mpub?topic=t&binary=1", body, 413, "BAD_BODY"}})
			checkRows(t, n.Chunked, []row{{"POST /mpub?topic=t", body, 200, "OK"}})
		})
	}
	wg.Wait()
	if count := n.Topic("t").Int("message_count"); count != 2*publishers {
		t.Errorf("%d messages", count)
	}
}

func TestRequeueOnDisconnect(t *testing.T) {
	t.Parallel()
	n := start(t, "--requeue-on-disconnect", "--msg-timeout=15m")
	n.Publish("t", "m")
	first := n.dial().Subscribe("t", "c", 1)
	first.Message()
	first.Close()
	if m := n.dial().Subscribe("t", "c", 1).Message(); m.Attempts != 2 {
		t.Errorf("got %+v", m)
	}
}

func TestStopUsesUpNoAttempts(t *testing.T) {
	t.Parallel()
	flags := []string{"--requeue-on-disconnect", "--data-path=" + t.TempDir()}
	n := start(t, flags...)
	n.Publish("t", "m")
	n.dial().Subscribe("t", "c", 1).Message()
	for range 50 {
		n.dial().Subscribe("t", "c", 1).Sync()
	}
	n.stop()
	if m := start(t, flags...).dial().Subscribe("t", "c", 1).Message(); m.Attempts != 2 {
		t.Errorf("got %+v, want a second attempt", m)
	}
}

func TestConnectionsAreCappedAcrossPorts(t *testing.T) {
	t.Parallel()
	n := startWith(t, options(t), func(n *nsqd.Node) { n.LimitConnections(2) })
	n.Must("GET /ping", "")
	publisher := n.dial().Send("PUB t").Body("m").OK()
	for range 15 {
		nsqtest.Connect(t, n.tcp).Closed()
		nsqtest.Connect(t, n.HTTPAddr().String()).Closed()
	}
	if metrics := n.Must("GET /metrics", ""); !strings.Contains(metrics, "\nnsq_connections_refused_total 30\n") {
		t.Error("the refusals should be counted")
	}
	if lines := strings.Count(n.log.String(), "over the limit"); lines == 0 || lines >= 30 {
		t.Errorf("%d log lines for 30 refusals", lines)
	}

	publisher.Close()
	proctest.Eventually(t, "a place to be free", func() bool { return strings.Contains(n.Must("GET /metrics", ""), "\nnsq_connections 1\n") })
	n.dial().Send("PUB t").Body("m").OK()
}

func TestConnectionLimitLeavesRoomForFiles(t *testing.T) {
	t.Parallel()
	for descriptors, want := range map[int64]int64{32: 8, 64: 32, 1024: 768, 1 << 20: 1<<20 - 4096} {
		if got := nsqd.ConnectionLimit(descriptors); got != want {
			t.Errorf("%d descriptors allow %d connections, want %d", descriptors, got, want)
		}
	}
}
