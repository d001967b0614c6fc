package nsqd_test

import (
	"strings"
	"testing"

	"nsq/internal/protocol"
)

func TestDrainRefusesPublishesAndCanBeCalledOff(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Create("t", "c")
	n.Publish("t", "m")
	checkRows(t, n.Do, []row{
		{"GET /config/drain", "", 200, "false"},
		{"PUT /config/drain", "true\n", 200, "true"},
		{"POST /pub?topic=t", "refused", 503, "DRAINING"},
		{"POST /mpub?topic=t", "refused", 503, "DRAINING"},
	})
	if kind, text := n.dial().Send("PUB t").Body("refused").Frame(); kind != protocol.FrameError || !strings.HasPrefix(text, "E_PUB_FAILED PUB failed DRAINING") {
		t.Errorf("got frame %d %q", kind, text)
	}
	if !strings.HasSuffix(n.Must("GET /info", ""), `"draining":true}`) || n.Stats()["draining"] != true {
		t.Error("/info and /stats should say that the node drains")
	}
	n.awaitLog("waiting=1 in_flight=0 deferred=0 dead=0 paused_or_no_consumer=t/c")

	n.Must("PUT /config/drain", "false")
	n.Publish("t", "accepted")
	n.wantBodies("/channel/messages?topic=t&channel=c", "m", "accepted")
}

func TestDrainEndsWithOnlyDeadMessagesLeft(t *testing.T) {
	t.Parallel()
	n := start(t)
	c := n.dial().Subscribe("t", "c", 1)
	n.Must("PUT /channel/policy?topic=t&channel=c", `{"max_attempts":2}`)
	n.Publish("t", "m")
	n.Drain()
	c.Send("REQ %s 150", c.Message().ID).Send("REQ %s 0", c.Message().ID).Closed()
	n.awaitLog("DRAIN: done waiting=0 in_flight=0 deferred=0 dead=1 dead_in=t/c")
	if err := n.wait(); err != nil {
		t.Error(err)
	}
}

func TestDrainTimeoutKeepsWhatRemains(t *testing.T) {
	t.Parallel()
	dir := "--data-path=" + t.TempDir()
	n := start(t, dir, "--drain-timeout=1ms")
	n.Publish("t", "m")
	n.Drain()
	n.awaitLog("NSQ: bye")
	start(t, dir).wantBodies("/topic/messages?topic=t", "m")
}
