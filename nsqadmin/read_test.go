package nsqadmin_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"nsq/internal/nsqtest"
	"nsq/nsqadmin"
)

func TestChannelIsMergedInTheDocumentedShape(t *testing.T) {
	t.Parallel()
	lookupd, a, b := oldCluster(t)
	part := func(m *mock, host string, n int) string {
		return fmt.Sprintf(`{"node":%q,"hostname":%q,"topic_name":"orders","channel_name":"billing","depth":%[3]d0,"memory_depth":%[4]d,"backend_depth":%[3]d,`+
			`"in_flight_count":%[3]d,"deferred_count":%[3]d,"requeue_count":%[3]d,"timeout_count":%[3]d,"message_count":%[3]d00,"client_count":0,"nodes":null,"clients":[],"paused":%[5]t,`+
			`"e2e_processing_latency":{"count":%[3]d,"percentiles":[{"average":%[3]d000,"count":%[3]d,"max":%[3]d000,"min":%[3]d000,"quantile":0.99,"value":%[3]d000}],"topic":"","channel":"","host":""}}`,
			m.addr, host, n, 9*n, n == 1)
	}
	want := `{"node":"*","hostname":"","topic_name":"orders","channel_name":"billing","depth":40,"memory_depth":36,"backend_depth":4,` +
		`"in_flight_count":4,"deferred_count":4,"requeue_count":4,"timeout_count":4,"message_count":400,"client_count":0,` +
		`"nodes":[` + part(a, "a", 1) + `,` + part(b, "b", 3) + `],"clients":null,"paused":true,` +
		`"e2e_processing_latency":{"count":4,"percentiles":[{"average":2500,"count":4,"max":3000,"min":1000,"quantile":0.99}],"topic":"orders","channel":"billing","host":"*"},"message":""}`

	for mode, source := range map[string]func(*nsqadmin.Options){"lookupd": viaLookupds(lookupd.addr), "nsqd": viaNodes(b.addr, a.addr)} {
		adm := startAdmin(t, source)
		equal(t, mode, adm.Must("GET /api/topics/orders/billing", ""), want)
		equal(t, mode, a.took("GET /stats"), "GET /stats?channel=billing&format=json&topic=orders")
		adm.refuses("GET /api/topics/orders/absent", "", "404 CHANNEL_NOT_FOUND")
		a.took("")
	}
}

func TestTopicAndClientHaveTheDocumentedShape(t *testing.T) {
	t.Parallel()
	east := nodeWithAConsumer(t)
	adm := startAdmin(t, viaLookupds(mockLookupd(t, describeInZone(east.addr)).addr))

	contains(t, "channel", adm.Must("GET /api/topics/orders/billing", ""), `"clients":[{"node":"`+east.addr+`","remote_address":"10.0.0.2:5000",`+
		`"version":"V2","client_id":"w1","hostname":"worker","user_agent":"go-nsq/1.1","connect_ts":9000000000,"connected":0,`+
		`"in_flight_count":1,"ready_count":2,"finish_count":6,"requeue_count":3,"message_count":10,"sample_rate":10,"deflate":true,"snappy":true,`+
		`"authed":true,"auth_identity":"ann","auth_identity_url":"https://auth.test/ann",`+
		`"node_topology_region":"eu","node_topology_zone":"eu-1","topology_region":"eu","topology_zone":"eu-2",`+
		`"tls":true,"tls_cipher_suite":"suite","tls_version":"TLS1.3","tls_negotiated_protocol":"nsq","tls_negotiated_protocol_is_mutual":true}]`)

	const figures = `"topic_name":"orders","depth":5,"memory_depth":3,"backend_depth":2,"message_count":100,`
	contains(t, "topic with deliveries", adm.Must("GET /api/topics/orders", ""),
		`{"node":"*","hostname":"",`+figures+`"delivery_msg_count":10,"zone_local_msg_count":5,"region_local_msg_count":3,"global_msg_count":2,"nodes":[{`)

	east.set("/stats", `{"topics":[{"topic_name":"orders","channels":[],"depth":5,"backend_depth":2,"message_count":100,"paused":true}]}`)
	const latency = `"paused":true,"e2e_processing_latency":{"count":0,"percentiles":null,`
	part := `{"node":"` + east.addr + `","hostname":"east",` + figures + `"delivery_msg_count":0,"nodes":null,"channels":[],` + latency + `"topic":"","channel":"","host":""}}`
	equal(t, "topic without channels", adm.Must("GET /api/topics/orders", ""),
		`{"node":"*","hostname":"",`+figures+`"delivery_msg_count":0,"nodes":[`+part+`],"channels":null,`+latency+`"topic":"orders","channel":"","host":"*"},"message":""}`)
}

func TestReadRoutes(t *testing.T) {
	t.Parallel()
	lookupd, a, b := oldCluster(t)
	adm := startAdmin(t, viaLookupds(lookupd.addr))

	equal(t, "topics", adm.Must("GET /api/topics", ""), `{"topics":["orders"],"message":""}`)
	topic := adm.figures("/api/topics/orders")
	equal(t, "topic's depth", topic.Int("depth"), 4)
	equal(t, "merged channel's depth", topic.List("channels")[0].Int("depth"), 40)
	equal(t, "merged channel's nodes", len(topic.List("channels")[0].List("nodes")), 2)
	equal(t, "first node's own depth", topic.List("nodes")[0].List("channels")[0].Int("depth"), 10)

	port := a.addr[strings.LastIndex(a.addr, ":")+1:]
	contains(t, "nodes", adm.Must("GET /api/nodes", ""), `"version":"1.2.1","topics":[{"topic":"orders","tombstoned":false}],"out_of_date":true}],"message":""}`,
		fmt.Sprintf(`{"nodes":[{"remote_addresses":["%s/10.0.0.1:1"],"remote_address":"10.0.0.1:1","hostname":"a","broadcast_address":"127.0.0.1","tcp_port":%s,`, lookupd.addr, port))
	contains(t, "node", adm.Must("GET /api/nodes/"+b.addr, ""), `{"node":"`+b.addr+`","topics":[{`, `"total_messages":300,"total_clients":0,"message":""}`)
	contains(t, "counter", adm.Must("GET /api/counter", ""),
		fmt.Sprintf(`"orders:billing:%s":{"node":%[1]q,"topic_name":"orders","channel_name":"billing","message_count":100}`, a.addr))

	outsider := oldNode(t, "outsider", 1)
	adm.refuses("GET /api/nodes/"+outsider.addr, "", "404 NODE_NOT_FOUND")
	adm.refuses("DELETE /api/nodes/"+outsider.addr, `{"topic":"orders"}`, "404 NODE_NOT_FOUND")
	adm.refuses("POST /api/publish?topic=orders&node="+outsider.addr, "hello", "404 NODE_NOT_FOUND")
	equal(t, "requests outside the cluster", outsider.took(""), "")

	direct := startAdmin(t, viaNodes(a.addr))
	equal(t, "inactive topics without lookupds", direct.Must("GET /api/topics?inactive=true", ""), `{"topics":{},"message":""}`)
	contains(t, "nodes without lookupds", direct.Must("GET /api/nodes", ""),
		`"remote_addresses":null`, `"topics":[{"topic":"orders","tombstoned":false}],"out_of_date":false`)
}

func TestClusterWithoutNodes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 0)
	adm := startAdmin(t, viaLookupds(c.addr))
	for path, want := range map[string]string{
		"/api/topics":               `{"topics":null,"message":""}`,
		"/api/topics?inactive=true": `{"topics":{},"message":""}`,
		"/api/nodes":                `{"nodes":null,"message":""}`,
		"/api/counter":              `{"stats":{},"message":""}`,
		"/api/overview":             `{"nodes":[],"topics":[],"message":""}`,
	} {
		equal(t, path, adm.Must("GET "+path, ""), want)
	}
	adm.refuses("GET /api/topics/orders", "",
		`502 UPSTREAM_ERROR: failed to query any nsqlookupd: got response 404 Not Found "{\"message\":\"TOPIC_NOT_FOUND\"}" from `+c.addr)

	adm.Must("POST /api/topics", `{"topic":"orders","channel":"billing"}`)
	equal(t, "inactive", adm.Must("GET /api/topics?inactive=true", ""), `{"topics":{"orders":["billing"]},"message":""}`)
	contains(t, "inactive topic", adm.Must("GET /api/topics/orders", ""), `"topic_name":"orders","depth":0`)
	adm.Must("DELETE /api/topics/orders", "")
	equal(t, "after deleting", adm.Must("GET /api/topics", ""), `{"topics":null,"message":""}`)
}

func TestPartialFailureIsAWarning(t *testing.T) {
	t.Parallel()
	lookupd, a, b := oldCluster(t)
	broken := startMock(t, map[string]string{"/lookup": "fail"})
	adm := startAdmin(t, viaLookupds(lookupd.addr, broken.addr))
	const failure = `got response 500 Internal Server Error "broken\n" from `

	b.set("/stats", "fail")
	topic := adm.figures("/api/topics/orders")
	equal(t, "depth", topic.Int("depth"), 1)
	equal(t, "message", topic["message"].(string), "WARNING: "+failure+broken.addr+"; "+failure+b.addr)

	a.set("/stats", "fail")
	adm.refuses("GET /api/topics/orders", "", "502 UPSTREAM_ERROR: failed to query any nsqd: "+failure+a.addr+"\n"+failure+b.addr)
}

func TestOddRepliesOfANodeAreSurvived(t *testing.T) {
	t.Parallel()
	lookupd, a, _ := oldCluster(t)
	adm := startAdmin(t, viaLookupds(lookupd.addr))
	for _, reply := range []string{"", "null", "<html>", `{"topics":[null,{"topic_name":"orders","channels":[null,{"clients":[null],"e2e_processing_latency":null}]}]}`} {
		a.set("/stats", reply)
		equal(t, "depth with "+reply, adm.figures("/api/topics/orders").Int("depth"), 3)
		equal(t, "overview with "+reply, adm.Do("GET /api/overview", "").Status, http.StatusOK)
	}
}

func states(overview nsqtest.Figures) map[string]string {
	states := make(map[string]string)
	for _, n := range overview.List("nodes") {
		states[n["name"].(string)] = n["state"].(string)
	}
	return states
}

func TestOverviewAsksEachNodeOnce(t *testing.T) {
	t.Parallel()
	lookupd, a, b := oldCluster(t)
	for mode, source := range map[string]func(*nsqadmin.Options){"lookupd": viaLookupds(lookupd.addr), "nsqd": viaNodes(a.addr, b.addr)} {
		adm := startAdmin(t, source)
		adm.Must("GET /api/overview", "") // without lookupds, this one also asks who the nodes are
		a.took("")
		channel := adm.figures("/api/overview").List("topics")[0].List("channels")[0]
		equal(t, mode, a.took(""), "GET /stats?format=json&include_clients=false")
		equal(t, "depth", channel.Int("depth"), 40)
		equal(t, "finished, as far as NSQ 1.3 tells", channel.Int("finished"), 400-40-4-4)
		equal(t, "nodes with a backlog and no consumer", channel.Int("unattended_nodes"), 2)
		equal(t, "nodes of ?node=", len(adm.figures("/api/overview?node="+b.addr).List("nodes")), 1)
	}
}

func TestOverviewOfANodeLeavesOutThoseThatNeverAnswered(t *testing.T) {
	t.Parallel()
	const name = "a.test:4151"
	a, broken := oldNode(t, "a", 1), startMock(t, map[string]string{"/info": "fail", "/stats": "fail"})
	a.set("/info", describe(name, "a", "1.3.0"))
	adm := startAdmin(t, viaNodes(a.addr, broken.addr))
	for _, when := range []string{"before its name is known", "once it is known"} {
		broken.took("")
		overview := adm.figures("/api/overview?node=" + name)
		equal(t, "nodes "+when, fmt.Sprint(states(overview)), "map["+name+":ok]")
		equal(t, "the topic's node "+when, overview.List("topics")[0]["node"], any(name))
	}
	equal(t, "requests to the other node", broken.took(""), "")
	equal(t, "the other's state", states(adm.figures("/api/overview?node=" + broken.addr))[broken.addr], "unreachable")
}

func TestOverviewOfATopicNoticesADrain(t *testing.T) {
	t.Parallel()
	lookupd, a, b := oldCluster(t)
	adm := startAdmin(t, viaLookupds(lookupd.addr))
	a.set("/stats", `{"health":"OK","draining":true,"topics":[{"topic_name":"orders"}]}`)
	adm.Must("GET /api/overview?topic=orders", "")
	lookupd.set("/nodes", `{"producers":[]}`)
	equal(t, "nodes that are missed", fmt.Sprint(states(adm.figures("/api/overview"))), "map["+b.addr+":vanished]")
}

func TestOverviewNamesTroubledNodes(t *testing.T) {
	t.Parallel()
	lookupd, a, b := oldCluster(t)
	adm := startAdmin(t, viaLookupds(lookupd.addr))
	epoch := func() int { return adm.figures("/api/overview").List("topics")[0].Int("epoch") }
	before := epoch()
	equal(t, "epoch while nothing changes", epoch(), before)

	for stats, want := range map[string]string{
		`{"health":"NOK - disk full","start_time":1,"topics":[{"topic_name":"orders"}]}`:    "unhealthy",
		`{"health":"OK","draining":true,"start_time":2,"topics":[{"topic_name":"orders"}]}`: "draining",
		"fail": "unreachable",
	} {
		b.set("/stats", stats)
		equal(t, "state", states(adm.figures("/api/overview"))[b.addr], want)
		equal(t, "a new epoch when "+want, epoch() != before, true)
	}

	lookupd.set("/nodes", `{"producers":[]}`)
	overview := adm.figures("/api/overview?topic=orders")
	equal(t, "state once unlisted", states(overview)[a.addr], "vanished")
	equal(t, "vanished nodes of another topic", len(states(adm.figures("/api/overview?topic=other"))), 0)
	equal(t, "what it held", adm.figures("/api/overview?node=" + a.addr).List("nodes")[0].Int("held"), 1+10+1+1)
	adm.Must("DELETE /api/vanished?node="+a.addr, "")
	equal(t, "state once forgotten", states(adm.figures("/api/overview"))[a.addr], "")
}

func TestSilentNodeIsGivenUpOn(t *testing.T) {
	t.Parallel()
	mute := nsqtest.MuteServer(t)
	adm := startAdmin(t, viaNodes(mute), func(o *nsqadmin.Options) { o.HTTPClientRequestTimeout = 50 * time.Millisecond })
	equal(t, "state", states(adm.figures("/api/overview"))[mute], "unreachable")
}

// BenchmarkOverview times the home page's request over 50 nodes and 5,000
// channels, as each channel is spread over more of the nodes.
func BenchmarkOverview(b *testing.B) {
	const nodes, topics, channels = 50, 1000, 5
	const latency = `"paused":false,"e2e_processing_latency":{"count":0,"percentiles":null}`
	var list []string
	for c := range channels {
		list = append(list, fmt.Sprintf(`{"channel_name":"channel-%d","depth":12,"backend_depth":0,"in_flight_count":3,"deferred_count":0,"message_count":123456,`+
			`"requeue_count":7,"timeout_count":0,"client_count":2,"clients":null,%s,"finish_count":123441,"dead_count":0,"dropped_count":0,"oldest_message_age":1234567}`, c, latency))
	}
	for _, copies := range []int{1, 5, nodes} {
		b.Run(fmt.Sprint("copies=", copies), func(b *testing.B) {
			var listed []string
			for n := range nodes {
				var names, stats []string
				for t := range topics {
					if (t+n)%nodes < copies {
						names = append(names, fmt.Sprint("topic-", t))
						stats = append(stats, fmt.Sprintf(`{"topic_name":"topic-%d","channels":[%s],"depth":0,"message_count":123456,%s}`, t, strings.Join(list, ","), latency))
					}
				}
				m := startMock(b, map[string]string{"/stats": `{"health":"OK","topics":[` + strings.Join(stats, ",") + `],"draining":false}`})
				listed = append(listed, describe(m.addr, fmt.Sprint("node-", n), "1.3.0", names...))
			}
			adm := startAdmin(b, viaLookupds(mockLookupd(b, listed...).addr))
			for b.Loop() {
				equal(b, "channels", strings.Count(adm.Must("GET /api/overview", ""), `"channel_name"`), topics*channels)
			}
		})
	}
}
