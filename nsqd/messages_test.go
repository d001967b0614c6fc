package nsqd_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"nsq/internal/nsqtest"
)

type listedMessage struct {
	ID, State, Client string
	Timestamp, Due    int64
	Attempts, Size    int
	Body              []byte
}

// list follows a listing to its end.
func (n *node) list(path string) (all []listedMessage) {
	n.t.Helper()
	for after := ""; ; {
		var page struct {
			Messages []listedMessage
			Next     string
		}
		n.Get(path+"&after="+url.QueryEscape(after), &page)
		all = append(all, page.Messages...)
		if after = page.Next; after == "" {
			return all
		}
	}
}

func (n *node) wantBodies(path string, want ...string) {
	n.t.Helper()
	var got []string
	for _, m := range n.list(path) {
		got = append(got, string(m.Body))
	}
	if !slices.Equal(got, want) {
		n.t.Errorf("%s: got %q, want %q", path, got, want)
	}
}

func TestListingPagesAndSearches(t *testing.T) {
	t.Parallel()
	n := start(t)
	bodies := nsqtest.Bodies("m", 120)
	n.Publish("t", bodies...)
	n.wantBodies("/topic/messages?topic=t&limit=7", bodies...)

	n.Create("t", "c")
	const path = "/channel/messages?topic=t&channel=c"
	matches(t, n.Must("GET /topic/messages?topic=t", ""), `{"messages":[],"next":""}`)
	matches(t, n.Must("GET "+path+"&limit=1", ""),
		`{"messages":[{"id":"‹s›","state":"ready","timestamp":‹n›,"attempts":0,"size":8,"body":"bS0wMDAwMDA="}],"next":"‹n›"}`)
	if count := strings.Count(n.Must("GET "+path, ""), `"id"`); count != 50 {
		t.Errorf("a page has %d messages by default", count)
	}
	n.wantBodies(path, bodies...)
	n.wantBodies(path+"&contains=00011&limit=3", slices.Concat(bodies[11:12], bodies[110:])...)
	n.wantBodies(path + "&contains=nothing")
	if log := n.log.String(); !strings.Contains(log, "&contains=xxxxx&limit=3") || strings.Contains(log, "contains=00011") {
		t.Errorf("the log does not hide what was searched for:\n%s", log)
	}

	long := strings.Repeat("x", 5000) + "end"
	n.Publish("t", long)
	found := n.list(path + "&contains=end")
	if len(found) != 1 || found[0].Size != len(long) || string(found[0].Body) != long[:4096] {
		t.Fatalf("a long body should be found by its end and cut at 4 KiB: %d found", len(found))
	}
	n.wantBodies(path+"&id="+found[0].ID, long)
	n.AwaitChannel("t", "c", "depth", 121)
}

func TestSingleMessagesInEveryState(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Create("t", "c", "other")
	const of = "?topic=t&channel=c"
	n.Must("PUT /channel/policy"+of, `{"max_attempts":1}`)
	n.Publish("t", "dead", "in_flight", "ready")
	n.Must("POST /pub?topic=t&defer=3600000", "deferred")
	c := n.dial().Subscribe("t", "c", 1)
	c.Send("REQ %s 0", c.Message().ID).Message()

	ids := make(map[string]string)
	for _, state := range []string{"ready", "in_flight", "deferred", "dead"} {
		found := n.list("/channel/messages" + of + "&state=" + state)
		if len(found) != 1 {
			t.Fatalf("%s: %+v", state, found)
		}
		m := found[0]
		if m.State != state || string(m.Body) != state || (m.Client == c.LocalAddr().String()) != (state == "in_flight") || state == "deferred" && m.Due <= m.Timestamp {
			t.Errorf("%s: %+v", state, m)
		}
		ids[state] = "&id=" + m.ID
	}
	checkRows(t, n.Do, []row{
		{"POST /channel/message/retry" + of + ids["ready"], "", 404, "MESSAGE_NOT_FOUND"},
		{"POST /channel/message/retry" + of + ids["deferred"], "", 200, ""},
		{"POST /channel/message/retry" + of + ids["dead"], "", 200, ""},
	})
	n.AwaitChannel("t", "c", "depth", 3)

	c.Send("RDY 0").Sync()
	for _, id := range ids {
		checkRows(t, n.Do, []row{
			{"POST /channel/message/delete" + of + id, "", 200, ""},
			{"POST /channel/message/delete" + of + id, "", 404, "MESSAGE_NOT_FOUND"},
		})
	}
	if ch := n.Channel("t", "c"); ch.Int("depth")+ch.Int("in_flight_count")+ch.Int("deferred_count")+ch.Int("dead_count") != 0 {
		t.Errorf("after the deletes: %v", ch)
	}
	n.wantBodies("/channel/messages?topic=t&channel=other", "dead", "in_flight", "ready")
}

func TestDeadMessagesAreRetriedOrEmptiedTogether(t *testing.T) {
	t.Parallel()
	n := start(t)
	c := n.dial().Subscribe("t", "c", 1)
	n.Must("PUT /channel/policy?topic=t&channel=c", `{"max_attempts":1}`)
	n.Publish("t", "a", "b")
	for _, action := range []string{"retry", "empty"} {
		for range 2 {
			m := c.Message()
			if c.Send("REQ %s 0", m.ID); m.Attempts != 1 {
				t.Errorf("got %+v, want a first attempt", m)
			}
		}
		n.AwaitChannel("t", "c", "dead_count", 2)
		checkRows(t, n.Do, []row{{"POST /channel/dead/" + action + "?topic=t&channel=c", "", 200, `{"count":2}`}})
	}
	n.AwaitChannel("t", "c", "dead_count", 0)
}

func TestAddedRoutesExplainTheirErrors(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Create("t", "c")
	const of = "?topic=t&channel=c"
	rows := []row{
		{"GET /topic/messages?;", "", 400, "INVALID_REQUEST"},
		{"GET /topic/messages", "", 400, "MISSING_ARG_TOPIC"},
		{"GET /topic/messages?topic=u", "", 404, "TOPIC_NOT_FOUND"},
		{"GET /topic/messages?topic=t&state=dead", "", 400, "INVALID_ARG_STATE"},
		{"GET /channel/messages?topic=t", "", 400, "MISSING_ARG_CHANNEL"},
		{"GET /channel/messages?topic=!", "", 400, "INVALID_ARG_TOPIC"},
		{"GET /channel/messages?topic=t&channel=!", "", 400, "INVALID_ARG_CHANNEL"},
		{"GET /channel/messages" + of + "&state=lost", "", 400, "INVALID_ARG_STATE"},
		{"GET /channel/messages" + of + "&limit=0", "", 400, "INVALID_ARG_LIMIT"},
		{"GET /channel/messages" + of + "&limit=1001", "", 400, "INVALID_ARG_LIMIT"},
		{"GET /channel/messages" + of + "&after=-1", "", 400, "INVALID_ARG_AFTER"},
		{"GET /channel/messages" + of + "&id=7", "", 400, "INVALID_ARG_ID"},
		{"POST /channel/message/delete" + of, "", 400, "MISSING_ARG_ID"},
		{"POST /channel/message/delete" + of + "&id=0000000000000001", "", 404, "MESSAGE_NOT_FOUND"},
		{"POST /channel/dead/empty?topic=t&channel=d", "", 404, "CHANNEL_NOT_FOUND"},
		{"PUT /channel/policy" + of, `{"ttl":"soon"}`, 400, "INVALID_POLICY"},
		{"PUT /channel/policy" + of, strings.Repeat(" ", 5000), 413, "BODY_TOO_BIG"},
		{"DELETE /topic/policy?topic=u", "", 404, "TOPIC_NOT_FOUND"},
		{"PUT /config/drain", "yes", 400, "INVALID_VALUE"},
	}
	checkRows(t, func(request, body string) nsqtest.Reply {
		reply := n.Do(request, body)
		if reply.Detail == "" {
			t.Errorf("%s: no detail in %s", request, reply.Body)
		}
		return reply
	}, rows)
}
