package nsqd_test

import (
	"net/http"
	"strings"
	"testing"

	"nsq/internal/nsqtest"
)

// A row is a request and its reply: the code of an error, or else the body.
type row struct {
	request, body string
	status        int
	want          string
}

func checkRows(t *testing.T, send func(request, body string) nsqtest.Reply, rows []row) {
	t.Helper()
	for _, r := range rows {
		reply := send(r.request, r.body)
		got := reply.Code
		if got == "" {
			got = reply.Body
		}
		if reply.Status != r.status || got != r.want {
			t.Errorf("%s %.40q: got %d %s, want %d %s", r.request, r.body, reply.Status, reply.Body, r.status, r.want)
		}
	}
}

func TestHTTPConventions(t *testing.T) {
	t.Parallel()
	n := start(t)
	const jsonType, textType, nsqType = "application/json; charset=utf-8", "text/plain; charset=utf-8", "nsq; version=1.0"
	for _, c := range []struct {
		request                    string
		status                     int
		body, contentType, nsqType string
		header, value              string
	}{
		{"GET /ping", 200, "OK", textType, "", "", ""},
		{"POST /pub?topic=t", 200, "OK", textType, nsqType, "", ""},
		{"POST /topic/create?topic=t", 200, "", "", nsqType, "Content-Length", "0"},
		{"GET /config/max_rdy_count", 200, "2500", jsonType, nsqType, "", ""},
		{"GET /config/tls_cert", 200, "", "", nsqType, "", ""},
		{"GET /nothing", 404, `{"message":"NOT_FOUND"}`, jsonType, nsqType, "", ""},
		{"POST /topic/pause?topic=u", 404, `{"message":"TOPIC_NOT_FOUND"}`, jsonType, nsqType, "", ""},
		{"GET /pub", 405, `{"message":"METHOD_NOT_ALLOWED"}`, jsonType, nsqType, "Allow", "OPTIONS, POST"},
		{"HEAD /ping", 405, "", jsonType, nsqType, "Allow", "GET, OPTIONS"},
		{"OPTIONS /config/id", 200, "", "", "", "Allow", "GET, OPTIONS, PUT"},
		{"POST /Pub/?topic=t", 307, "", "", "", "Location", "/pub?topic=t"},
		{"GET /stats/?format=json", 301, "<a href=\"/stats?format=json\">Moved Permanently</a>.\n\n", "text/html; charset=utf-8", "", "", ""},
	} {
		r := n.Do(c.request, "body")
		if r.Status != c.status || r.Body != c.body || r.Header.Get("Content-Type") != c.contentType ||
			r.Header.Get("X-Nsq-Content-Type") != c.nsqType || r.Header.Get(c.header) != c.value {
			t.Errorf("got %+v, want %+v", r, c)
		}
	}
}

func TestHTTPPublishErrors(t *testing.T) {
	t.Parallel()
	n := start(t, "--max-msg-size=10", "--max-body-size=40")
	x := func(n int) string { return strings.Repeat("x", n) }
	rows := []row{
		{"POST /pub?topic=a;b", x(11), 413, "MSG_TOO_BIG"},
		{"POST /pub?topic=a;b", "", 400, "MSG_EMPTY"},
		{"POST /pub?topic=a;b", "m", 400, "INVALID_REQUEST"},
		{"POST /pub?topic=%zz", "m", 400, "INVALID_REQUEST"},
		{"POST /pub", "topic=t", 400, "MISSING_ARG_TOPIC"},
		{"POST /pub?topic=", "m", 400, "INVALID_TOPIC"},
		{"POST /pub?topic=a/b&topic=t", "m", 400, "INVALID_TOPIC"},
		{"POST /pub?topic=t&defer=", "m", 400, "INVALID_DEFER"},
		{"POST /pub?topic=t&defer=-1", "m", 400, "INVALID_DEFER"},
		{"POST /pub?topic=t&defer=1s", "m", 400, "INVALID_DEFER"},
		{"POST /pub?topic=t&defer=3600001", "m", 400, "INVALID_DEFER"},
		{"POST /pub?topic=t&defer=18446744073710", "m", 400, "INVALID_DEFER"},
		{"POST /mpub", "m", 400, "MISSING_ARG_TOPIC"},
		{"POST /mpub?topic=%23ephemeral", "m", 400, "INVALID_TOPIC"},
		{"POST /mpub?topic=t&defer=x", "m", 400, "INVALID_DEFER"},
		{"POST /mpub?topic=t", strings.Repeat("m\n", 20) + "m", 413, "BODY_TOO_BIG"},
		{"POST /mpub?topic=t", "fits\n" + x(11), 413, "MSG_TOO_BIG"},
		{"POST /mpub?topic=t", "", 200, "OK"},
		{"POST /mpub?topic=t", "\n\n", 200, "OK"},
		{"POST /mpub?topic=t&binary", "", 413, "BAD_BODY"},
		{"POST /mpub?topic=t&binary=1", nsqtest.Int32(0), 413, "BAD_BODY"},
		{"POST /mpub?topic=t&binary=1", nsqtest.Int32(8), 413, "BAD_BODY"},
		{"POST /mpub?topic=t&binary=1", nsqtest.MPUB("fits", ""), 413, "BAD_MESSAGE"},
		{"POST /mpub?topic=t&binary=1", nsqtest.MPUB("fits", x(11)), 413, "BAD_MESSAGE"},
		{"POST /mpub?topic=t&binary=1", nsqtest.MPUB("fits", "short")[:18], 413, "BAD_MESSAGE"},
		{"POST /mpub?topic=t&binary=1", nsqtest.MPUB(x(10), x(10), x(5)), 413, "BODY_TOO_BIG"},
	}
	checkRows(t, n.Do, rows)
	checkRows(t, n.With("X-Unusual", "leaves the short cut").Do, rows)
	checkRows(t, n.Chunked, rows)
	if topic := n.Topic("t"); topic == nil || topic.Int("message_count") != 0 {
		t.Errorf("refused publishes should create the topic and queue nothing: %v", topic)
	}
	if detail := n.Do("POST /pub?topic=t", x(11)).Detail; detail != "The message has 11 bytes, and --max-msg-size is 10." {
		t.Errorf("detail is %q", detail)
	}
}

func TestHTTPPublish(t *testing.T) {
	t.Parallel()
	n := start(t)
	consumer := n.dial().Subscribe("t", "c", 100)
	largest := strings.Repeat("0123456789abcdef", 1<<16)
	for _, send := range []func(request, body string) nsqtest.Reply{n.Do, n.Chunked} {
		checkRows(t, send, []row{
			{"POST /pub?topic=t&defer=%2B3600000", "held", 200, "OK"},
			{"POST /mpub?topic=t&defer=3600000", "held\nheld", 200, "OK"},
			{"POST /pub?topic=t", "one\nmessage", 200, "OK"},
			{"POST /pub?topic=t", largest, 200, "OK"},
			{"POST /pub?topic=t", largest + "!", 413, "MSG_TOO_BIG"},
			{"POST /mpub?topic=t&binary=false", "a\r\n\n" + largest + "\nb", 200, "OK"},
			{"POST /mpub?topic=t&binary=", nsqtest.MPUB("c\nd", "\x00") + "ignored", 200, "OK"},
		})
		for _, want := range []string{"one\nmessage", largest, "a\r", largest, "b", "c\nd", "\x00"} {
			if got := consumer.Message().Body; got != want {
				t.Fatalf("got %.40q, want %.40q", got, want)
			}
		}
	}
	n.AwaitChannel("t", "c", "deferred_count", 6)
}

func TestHTTPBodyCutShortQueuesNothing(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Create("t")
	for _, path := range []string{"/pub", "/mpub"} {
		c := nsqtest.Connect(t, n.HTTPAddr().String())
		c.Raw("POST " + path + "?topic=t HTTP/1.1\r\nHost: h\r\nContent-Length: 10\r\n\r\na\nb\n")
		c.Conn.(interface{ CloseWrite() error }).CloseWrite()
		status := make([]byte, len("HTTP/1.1 500"))
		if c.Read(status); string(status) != "HTTP/1.1 500" {
			t.Errorf("%s: got %q", path, status)
		}
	}
	if count := n.Topic("t").Int("message_count"); count != 0 {
		t.Errorf("%d messages were queued", count)
	}
}

func TestHTTPTopicAndChannelErrors(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Create("t")
	var rows []row
	for _, action := range []string{"create", "empty", "delete", "pause", "unpause"} {
		topic, channel := "POST /topic/"+action, "POST /channel/"+action
		rows = append(rows,
			row{topic + "?topic=%", "", 400, "INVALID_REQUEST"},
			row{topic, "", 400, "MISSING_ARG_TOPIC"},
			row{channel + "?topic=%", "", 400, "INVALID_REQUEST"},
			row{channel + "?channel=c", "", 400, "MISSING_ARG_TOPIC"},
			row{channel + "?topic=!", "", 400, "INVALID_ARG_TOPIC"},
			row{channel + "?topic=u", "", 400, "MISSING_ARG_CHANNEL"},
			row{channel + "?topic=u&channel=!", "", 400, "INVALID_ARG_CHANNEL"},
			row{channel + "?topic=u&channel=c", "", 404, "TOPIC_NOT_FOUND"},
		)
		if action == "create" || action == "empty" {
			rows = append(rows, row{topic + "?topic=!", "", 400, "INVALID_TOPIC"})
		} else {
			rows = append(rows, row{topic + "?topic=!", "", 404, "TOPIC_NOT_FOUND"})
		}
		if action != "create" {
			rows = append(rows,
				row{topic + "?topic=u", "", 404, "TOPIC_NOT_FOUND"},
				row{channel + "?topic=t&channel=c", "", 404, "CHANNEL_NOT_FOUND"},
			)
		}
	}
	checkRows(t, n.Do, rows)
}

func TestHTTPPauseEmptyDelete(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Create("t", "c", "c")
	n.Must("POST /channel/pause?topic=t&channel=c", "")
	consumer := n.dial().Subscribe("t", "c", 1).Sync()
	n.Publish("t", "in the channel", "emptied from the channel")
	n.AwaitChannel("t", "c", "depth", 2)

	n.Must("POST /topic/pause?topic=t", "")
	n.Publish("t", "emptied from the topic")
	if topic := n.Topic("t"); topic.Int("depth") != 1 || topic["paused"] != true {
		t.Errorf("paused topic: %v", topic)
	}
	n.Must("POST /topic/empty?topic=t", "")
	n.Publish("t", "in the topic")

	n.Must("POST /channel/unpause?topic=t&channel=c", "")
	if got := consumer.Message().Body; got != "in the channel" {
		t.Errorf("got %q", got)
	}
	n.Must("POST /channel/empty?topic=t&channel=c", "")
	n.Must("POST /topic/unpause?topic=t", "")
	if got := consumer.Message().Body; got != "in the topic" {
		t.Errorf("got %q", got)
	}

	n.Must("POST /channel/delete?topic=t&channel=c", "")
	if topic := n.Topic("t"); topic == nil || len(topic.List("channels")) != 0 {
		t.Errorf("after deleting the channel: %v", topic)
	}
	n.Must("POST /topic/delete?topic=t", "")
	if topic := n.Topic("t"); topic != nil {
		t.Errorf("after deleting the topic: %v", topic)
	}
}

func TestHTTPConfig(t *testing.T) {
	t.Parallel()
	n := start(t, "--max-msg-size=100", "--node-id=7", "--broadcast-http-port=80")
	_, tcpPort, _ := strings.Cut(n.tcp, ":")
	checkRows(t, n.Do, []row{
		{"GET /config/id", "", 200, "7"},
		{"GET /config/node_id", "", 400, "INVALID_OPTION"},
		{"GET /config/msg_timeout", "", 200, "60000000000"},
		{"GET /config/broadcast_address", "", 200, "127.0.0.1"},
		{"GET /config/broadcast_tcp_port", "", 200, tcpPort},
		{"GET /config/auth_http_addresses", "", 200, "[]"},
		{"GET /config/snappy", "", 200, "true"},
		{"GET /config/tls_required", "", 200, "0"},
		{"GET /config/tls_min_version", "", 200, "771"},
		{"GET /config/statsd_prefix", "", 200, "nsq.127_0_0_1_80."},
		{"GET /config/log_level", "", 200, "2"},
		{"PUT /config/log_level", "ERROR", 200, "4"},
		{"GET /config/log_level", "", 200, "4"},
		{"PUT /config/log_level", "loud", 400, "INVALID_VALUE"},
		{"PUT /config/snappy", "", 413, "INVALID_VALUE"},
		{"PUT /config/snappy", strings.Repeat("x", 101), 413, "INVALID_VALUE"},
		{"PUT /config/snappy", "false", 400, "INVALID_OPTION"},
		{"PUT /config/nsqlookupd_tcp_addresses", `"one"`, 400, "INVALID_VALUE"},
		{"PUT /config/nsqlookupd_tcp_addresses", `["no port"]`, 400, "INVALID_VALUE"},
		{"PUT /config/nsqlookupd_tcp_addresses", `[]`, 200, "[]"},
	})
	if log := n.log.String(); !strings.Contains(log, "200 GET /config/id") || strings.Contains(log, "PUT /config/snappy") {
		t.Error("requests should be logged until the level is raised, and not after")
	}
}

func TestHTTPDebug(t *testing.T) {
	t.Parallel()
	n := start(t)
	checkRows(t, n.With("Content-Type", "application/x-www-form-urlencoded").Do, []row{
		{"PUT /debug/setblockrate?rate=0", "", 200, ""},
		{"PUT /debug/setblockrate", "rate=0", 200, ""},
		{"PUT /debug/setblockrate?rate=x", "", 400, `invalid block rate : strconv.Atoi: parsing "x": invalid syntax`},
		{"POST /debug/freememory", "", 200, ""},
		{"GET /debug/pprof/allocs", "", 404, "NOT_FOUND"},
	})
	for _, name := range []string{"", "cmdline", "symbol", "heap", "goroutine", "block", "mutex", "threadcreate"} {
		if reply := n.Do("GET /debug/pprof/"+name, ""); reply.Status != http.StatusOK || reply.Body == "" {
			t.Errorf("profile %q: status %d and %d bytes", name, reply.Status, len(reply.Body))
		}
	}
}
