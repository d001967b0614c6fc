package nsqd_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"nsq/internal/protocol"
)

// matches checks text against a pattern in which ‹n› is any integer and ‹s› is
// any text on one line.
func matches(t *testing.T, text, pattern string) {
	t.Helper()
	expr := strings.NewReplacer("‹n›", `-?\d+`, "‹s›", `[^\n]*?`).Replace(regexp.QuoteMeta(pattern))
	if !regexp.MustCompile("^" + expr + "$").MatchString(text) {
		t.Errorf("got\n%s\nwant\n%s", text, pattern)
	}
}

// busyNode has one client, which published five messages to t and has finished
// one, deferred one and holds one; and an empty, paused topic u.
func busyNode(t *testing.T, flags ...string) *node {
	n := start(t, append(flags, "--mem-queue-size=1")...)
	n.Create("u")
	n.Must("POST /topic/pause?topic=u", "")
	c := n.dial().Send("IDENTIFY").Body(`{"client_id":"a \"b\" <c>","hostname":"h","user_agent":"agent/1"}`).OK()
	c.Subscribe("t", "c", 0)
	for range 5 {
		c.Send("PUB t").Body("body").OK()
	}
	n.AwaitChannel("t", "c", "depth", 5)
	c.Send("RDY 1").Send("FIN %s", c.Message().ID).Send("REQ %s 3600000", c.Message().ID).Message()
	c.Sync()
	return n
}

func TestStatsJSON(t *testing.T) {
	t.Parallel()
	n := busyNode(t)
	const (
		latency = `"e2e_processing_latency":{"count":0,"percentiles":null}`
		client  = `{"client_id":"a \"b\" \u003cc\u003e","hostname":"h","version":"V2","remote_address":"127.0.0.1:‹n›","state":3,"ready_count":1,` +
			`"in_flight_count":1,"message_count":3,"finish_count":1,"requeue_count":1,"connect_ts":‹n›,"sample_rate":0,"deflate":false,"snappy":false,` +
			`"user_agent":"agent/1","topology_zone":"","topology_region":"","pub_counts":[{"topic":"t","count":5}],"tls":false,"tls_cipher_suite":"",` +
			`"tls_version":"","tls_negotiated_protocol":"","tls_negotiated_protocol_is_mutual":false,"timeout_count":0}`
		topicT = `{"topic_name":"t","channels":[{"channel_name":"c","depth":2,"backend_depth":1,"in_flight_count":1,"deferred_count":1,"message_count":5,` +
			`"global_msg_count":3,"requeue_count":1,"timeout_count":0,"client_count":1,"clients":%s,"paused":false,` + latency +
			`,"finish_count":1,"dead_count":0,"dropped_count":0,"oldest_message_age":‹n›}],"depth":0,"backend_depth":0,"message_count":5,"message_bytes":20,` +
			`"paused":false,` + latency + `,"disk_bytes":‹n›,"dropped_count":0,"damaged_bytes":0}`
		topicU = `{"topic_name":"u","channels":[],"depth":0,"backend_depth":0,"message_count":0,"message_bytes":0,"paused":true,` + latency +
			`,"disk_bytes":‹n›,"dropped_count":0,"damaged_bytes":0}`
		memory = `"memory":{"heap_objects":‹n›,"heap_idle_bytes":‹n›,"heap_in_use_bytes":‹n›,"heap_released_bytes":‹n›,"gc_pause_usec_100":‹n›,` +
			`"gc_pause_usec_99":‹n›,"gc_pause_usec_95":‹n›,"next_gc_bytes":‹n›,"gc_total_runs":‹n›},`
		lean = "&include_clients=0&include_mem=false"
	)
	for query, want := range map[string]string{
		"&topic=&channel=":          "[" + fmt.Sprintf(topicT, "["+client+"]") + "," + topicU + "]," + memory + `"producers":[` + client + "]",
		"&channel=c" + lean:         "[" + fmt.Sprintf(topicT, "null") + `],"producers":null`,
		"&topic=u" + lean:           "[" + topicU + `],"producers":null`,
		"&channel=d" + lean:         `[],"producers":null`,
		"&topic=nothing":            "null," + memory + `"producers":null`,
		"&topic=u&channel=c" + lean: `[],"producers":null`,
	} {
		matches(t, n.Must("GET /stats?format=json"+query, ""),
			`{"version":"1.3.0‹s›","health":"OK","start_time":‹n›,"topics":`+want+`,"draining":false}`)
	}
	checkRows(t, n.Do, []row{{"GET /stats?topic=%", "", 400, "INVALID_REQUEST"}})
}

const textHead = "nsqd v1.3.0‹s› (built w/go‹s›)\nstart_time ‹s›\nuptime ‹s›s\n\nHealth: OK\n"

func TestStatsText(t *testing.T) {
	t.Parallel()
	n := busyNode(t)
	n.Must("POST /channel/pause?topic=t&channel=c", "")
	n.dial().Subscribe("u", "d", 7).Sync()
	matches(t, n.Must("GET /stats?format=JSON&include_mem=0", ""), textHead+`
Topics:
   [t              ] depth: 0     be-depth: 0     msgs: 5        e2e%: `+`
   *P [c                        ] depth: 2     be-depth: 1     inflt: 1    def: 1    re-q: 1     timeout: 0     msgs: 5        e2e%: `+`
        [V2 h:‹n› agent/1‹s›] msgs: 5        topics: t=5 connected: ‹n›s

*P [u              ] depth: 0     be-depth: 0     msgs: 0        e2e%: `+`
      [d                        ] depth: 0     be-depth: 0     inflt: 0    def: 0    re-q: 0     timeout: 0     msgs: 0        e2e%: `+`
        [V2 127.0.0.1:‹n› ‹s›] state: 3 inflt: 0    rdy: 7    fin: 0        re-q: 0        msgs: 0        connected: ‹n›s

Producers:
   [V2 h:‹n› agent/1‹s›] msgs: 5        topics: t=5 connected: ‹n›s
`)
	matches(t, n.Must("GET /stats?topic=nothing", ""), textHead+`
Memory:
   heap_objects             	‹n›
   heap_idle_bytes          	‹n›
   heap_in_use_bytes        	‹n›
   heap_released_bytes      	‹n›
   gc_pause_usec_100        	‹n›
   gc_pause_usec_99         	‹n›
   gc_pause_usec_95         	‹n›
   next_gc_bytes            	‹n›
   gc_total_runs            	‹n›

Topics: None

Producers: None
`)
}

func TestStatsTextKeepsClientsOnTheirLines(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.dial().Send("IDENTIFY").Body(`{"user_agent":"a\n\u001b[2Jb"}`).Expect(protocol.FrameResponse, "OK").Subscribe("t", "c", 0)
	if text := n.Must("GET /stats", ""); !strings.Contains(text, `a\n\x1b[2Jb`) {
		t.Errorf("control characters should be escaped:\n%s", text)
	}
}

func TestStatsLatency(t *testing.T) {
	t.Parallel()
	n := busyNode(t, "--e2e-processing-latency-percentile=0.99,0.5")
	latency := `"e2e_processing_latency":{"count":1,"percentiles":[{"quantile":0.99,"value":‹n›},{"quantile":0.5,"value":‹n›}]}`
	matches(t, n.Must("GET /stats?format=json", ""), `‹s›`+latency+`‹s›`+latency+`‹s›{"count":0,"percentiles":null}‹s›`)
	if text := n.Must("GET /stats", ""); len(regexp.MustCompile(`e2e%: [1-9]\d*\.\d[um]?s, [1-9]\d*\.\d[um]?s\n`).FindAllString(text, -1)) != 2 {
		t.Errorf("the topic and the channel should each show two latencies:\n%s", text)
	}
}

func TestInfo(t *testing.T) {
	t.Parallel()
	n := start(t, "--broadcast-tcp-port=1", "--topology-zone=z", "--topology-region=r")
	_, tcpPort, _ := strings.Cut(n.tcp, ":")
	matches(t, n.Must("GET /info", ""), `{"version":"1.3.0‹s›","broadcast_address":"127.0.0.1","hostname":"‹s›","http_port":‹n›,"tcp_port":`+tcpPort+
		`,"start_time":‹n›,"max_heartbeat_interval":60000000000,"max_output_buffer_size":65536,"max_output_buffer_timeout":30000000000,`+
		`"max_deflate_level":6,"topology_zone":"z","topology_region":"r","draining":false}`)
}
