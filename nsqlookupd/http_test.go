package nsqlookupd

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"nsq/internal/proctest"
	"nsq/internal/version"
	"nsq/nsqlookupd/internal/registry"
)

func TestRequestsInTurn(t *testing.T) {
	s := start(t)
	for _, step := range [][2]string{
		{"GET /ping", "200 OK"},
		{"GET /info?%zz", `200 {"version":"` + version.Number + `"}`},
		{"GET /topics", `200 {"topics":[]}`},
		{"GET /debug", `200 {}`},
		{"GET /channels?topic=t", `200 {"channels":[]}`},
		{"GET /lookup?topic=*", `404 {"message":"TOPIC_NOT_FOUND"}`},
		{"GET /lookup?topic=", `404 {"message":"TOPIC_NOT_FOUND"}`},
		{"GET /lookup", `400 {"message":"MISSING_ARG_TOPIC"}`},
		{"GET /channels?topic=a;b", `400 {"message":"INVALID_REQUEST"}`},
		{"GET /topic/create?topic=t", `405 {"message":"METHOD_NOT_ALLOWED"}`},
		{"POST /topic/create?topic=", `400 {"message":"INVALID_ARG_TOPIC"}`},
		{"POST /topic/delete", `400 {"message":"MISSING_ARG_TOPIC"}`},
		{"POST /topic/delete?topic=no+such", "200"},
		{"POST /topic/tombstone?topic=t", `400 {"message":"MISSING_ARG_NODE"}`},
		{"POST /topic/tombstone?topic=t&node=", "200"},
		{"POST /topic/tombstone?topic=*", `400 {"message":"INVALID_ARG_TOPIC"}`},
		{"POST /channel/create?topic=!", `400 {"message":"INVALID_ARG_TOPIC"}`},
		{"POST /channel/create?topic=t", `400 {"message":"MISSING_ARG_CHANNEL"}`},
		{"POST /channel/delete?topic=t&channel=*", `400 {"message":"INVALID_ARG_CHANNEL"}`},
		{"POST /channel/delete?topic=t&channel=c", `404 {"message":"CHANNEL_NOT_FOUND"}`},

		{"POST /channel/create?topic=t&channel=c&channel=d", "200"},
		{"POST /topic/create?topic=t", "200"},
		{"POST /topic/delete?topic=*", `400 {"message":"INVALID_ARG_TOPIC"}`},
		{"GET /lookup?topic=t", `200 {"channels":["c"],"producers":[]}`},
		{"POST /channel/create?topic=u%23ephemeral&channel=c", "200"},
		{"GET /channels?topic=*", `200 {"channels":["c","c"]}`},
		{"POST /topic/delete?topic=t", "200"},
		{"GET /topics", `200 {"topics":["u#ephemeral"]}`},
		{"POST /channel/delete?topic=u%23ephemeral&channel=c", "200"},
		{"GET /channels?topic=*", `200 {"channels":[]}`},
	} {
		s.expect(step[0], step[1])
	}
	for _, path := range []string{"/debug/pprof", "/debug/pprof/goroutine"} {
		if got := s.do("GET " + path); !strings.HasPrefix(got, "200 ") {
			t.Errorf("%s: %.50q", path, got)
		}
	}
}

// described returns the members by which a reply describes the producer "a".
func described(idKey string, conn net.Conn) string {
	return fmt.Sprintf(`%q:%q,"hostname":"","broadcast_address":"a","tcp_port":1,"http_port":2,"version":"1.3.0","topology_zone":"z","topology_region":""`, idKey, conn.LocalAddr())
}

func TestLifeOfAProducer(t *testing.T) {
	s := start(t)
	conn := s.join("a", "REGISTER t c")
	p := described("remote_address", conn)
	s.expect("GET /lookup?topic=t", `200 {"channels":["c"],"producers":[{`+p+`}]}`)
	s.expect("GET /nodes", `200 {"producers":[{`+p+`,"tombstones":[false],"topics":["t"]}]}`)

	s.expect("POST /topic/tombstone?topic=t&node=a:2", "200")
	s.expect("GET /lookup?topic=t", `200 {"channels":["c"],"producers":[]}`)
	s.expect("GET /nodes", `200 {"producers":[{`+p+`,"tombstones":[true],"topics":["t"]}]}`)

	entry := `[{` + described("id", conn) + `,"last_update":NS,"tombstoned":%t,"tombstoned_at":%s}]`
	plain := fmt.Sprintf(entry, false, "-6795364578871345152")
	want := `200 {"channel:t:c":` + plain + `,"client::":` + plain + `,"topic:t:":` + fmt.Sprintf(entry, true, "NS") + `}`
	if got := regexp.MustCompile(`:\d{19}`).ReplaceAllString(s.do("GET /debug"), ":NS"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	s.expect("POST /topic/delete?topic=t", "200")
	s.expect("GET /nodes", `200 {"producers":[{`+p+`,"tombstones":[],"topics":[]}]}`)
	conn.Close()
	proctest.Eventually(t, "the producer to go", func() bool { return s.do("GET /nodes") == `200 {"producers":[]}` })
}

func TestTombstonesLineUpWithTopics(t *testing.T) {
	s := start(t)
	for range 2 { // twins are listed twice
		s.join("a", "REGISTER t", "REGISTER u", "REGISTER v")
	}
	s.expect("POST /topic/tombstone?topic=u&node=a:2", "200")
	var reply struct {
		Producers []struct {
			Topics     []string
			Tombstones []bool
		}
	}
	if err := json.Unmarshal([]byte(strings.TrimPrefix(s.do("GET /nodes"), "200 ")), &reply); err != nil || len(reply.Producers) != 2 {
		t.Fatalf("got %+v, %v", reply, err)
	}
	for _, p := range reply.Producers {
		for i := range 3 {
			if p.Tombstones[i] != (p.Topics[i] == "u") {
				t.Errorf("got %+v", p)
			}
		}
	}
}

func TestMetrics(t *testing.T) {
	s := start(t)
	s.join("a", "REGISTER t c", "REGISTER t d", "REGISTER u")
	s.join("b", "REGISTER t", "REGISTER u")
	s.expect("POST /topic/tombstone?topic=u&node=a:2", "200")
	page := strings.TrimPrefix(s.do("GET /metrics"), "200 ") + "\n"
	for _, want := range []string{
		`nsq_lookupd_producers{state="active"} 2`,
		`nsq_lookupd_producers{state="inactive"} 0`,
		`nsq_lookupd_topics 2`,
		`nsq_lookupd_channels 2`,
		`nsq_lookupd_tombstones 1`,
		`nsq_lookupd_topic_producers{topic="t"} 2`,
		`nsq_lookupd_topic_producers{topic="u"} 1`,
		`nsq_build_info{version="` + version.Number + `"} 1`,
	} {
		if !strings.Contains(page, "\n"+want+"\n") {
			t.Errorf("no line %s", want)
		}
	}
	if problems, err := promlint.New(strings.NewReader(page)).Lint(); len(problems) > 0 || err != nil {
		t.Errorf("promlint: %v, %v", problems, err)
	}
}

// countingWriter is a ResponseWriter that costs nothing.
type countingWriter struct {
	header http.Header
	bytes  int
}

func (w *countingWriter) Header() http.Header         { return w.header }
func (w *countingWriter) WriteHeader(int)             {}
func (w *countingWriter) Write(p []byte) (int, error) { w.bytes = len(p); return len(p), nil }

// BenchmarkLargeCluster has 500 nodes and 10,000 topics of two channels, each on
// five nodes, and one topic on every node.
func BenchmarkLargeCluster(b *testing.B) {
	a := api{registry.New(time.Hour, time.Hour)}
	for node := range 500 {
		p := a.registry.Join(registry.Info{RemoteAddress: "127.0.0.1:50000", BroadcastAddress: fmt.Sprint("nsqd-", node)}, time.Now())
		a.registry.Register(p, "everywhere", "c")
		for i := range 200 {
			a.registry.Register(p, fmt.Sprint("topic-", node/5*100+i/2), fmt.Sprint("channel-", i%2))
		}
	}
	for _, bc := range []struct {
		name  string
		reply func(http.ResponseWriter) error
	}{
		{"lookup/5-nodes", func(w http.ResponseWriter) error { return a.lookup(w, "topic-77") }},
		{"lookup/500-nodes", func(w http.ResponseWriter) error { return a.lookup(w, "everywhere") }},
		{"topics", a.topics},
		{"nodes", a.nodes},
	} {
		b.Run(bc.name, func(b *testing.B) {
			w := &countingWriter{header: make(http.Header)}
			b.ReportAllocs()
			for b.Loop() {
				if err := bc.reply(w); err != nil {
					b.Fatal(err)
				}
			}
			b.SetBytes(int64(w.bytes))
		})
	}
}
