package nsqadmin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
	"nsq/nsqadmin"
	"nsq/nsqd"
	"nsq/nsqlookupd"
)

const anyPort = "127.0.0.1:0"

// run runs a daemon until the test ends, or until the result is called.
func run(t testing.TB, daemon func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- daemon(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("daemon ended with %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func contains(t testing.TB, what, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s:\n%s", what, want, got)
		}
	}
}

// An admin is a running nsqadmin, and a client of it.
type admin struct {
	nsqtest.API
	t    testing.TB
	addr string
	log  *proctest.Buffer
}

func startAdmin(t testing.TB, change ...func(*nsqadmin.Options)) admin {
	opts, log := nsqadmin.NewOptions(), new(proctest.Buffer)
	opts.HTTPAddress, opts.LogOutput = anyPort, log
	for _, f := range change {
		f(opts)
	}
	server := must(nsqadmin.New(opts))
	run(t, server.Run)
	addr := server.HTTPAddr().String()
	return admin{nsqtest.NewAPI(t, addr, nil), t, addr, log}
}

func viaLookupds(addrs ...string) func(*nsqadmin.Options) {
	return func(o *nsqadmin.Options) { o.LookupdHTTPAddresses = addrs }
}

func viaNodes(addrs ...string) func(*nsqadmin.Options) {
	return func(o *nsqadmin.Options) { o.NSQDHTTPAddresses = addrs }
}

// refuses checks the status and the code of a reply, given as "404 NOT_FOUND".
func (a admin) refuses(request, body, want string) nsqtest.Reply {
	a.t.Helper()
	reply := a.Do(request, body)
	equal(a.t, request, fmt.Sprint(reply.Status, " ", reply.Code), want)
	return reply
}

func (a admin) with(header, value string) admin {
	a.API = a.With(header, value)
	return a
}

func (a admin) figures(path string) (f nsqtest.Figures) {
	a.t.Helper()
	a.Get(path, &f)
	return f
}

// A realCluster is a lookupd and its nodes.
type realCluster struct {
	t       testing.TB
	lookupd *nsqlookupd.Server
	addr    string
	nsqtest.API
	nodes []node
}

type node struct {
	nsqtest.API
	name, tcp string
	stop      func()
}

func startCluster(t testing.TB, nodes int, change ...func(*nsqd.Options)) *realCluster {
	opts := nsqlookupd.NewOptions()
	opts.TCPAddress, opts.HTTPAddress, opts.BroadcastAddress, opts.LogOutput = anyPort, anyPort, "127.0.0.1", io.Discard
	c := &realCluster{t: t, lookupd: must(nsqlookupd.New(opts))}
	run(t, c.lookupd.Run)
	c.addr = c.lookupd.HTTPAddr().String()
	c.API = nsqtest.NewAPI(t, c.addr, nil)

	for range nodes {
		opts := nsqd.NewOptions()
		opts.TCPAddress, opts.HTTPAddress, opts.HTTPSAddress, opts.BroadcastAddress = anyPort, anyPort, anyPort, "127.0.0.1"
		opts.DataPath, opts.LogOutput = t.TempDir(), io.Discard
		opts.LookupdAddresses = []string{c.lookupd.TCPAddr().String()}
		for _, f := range change {
			f(opts)
		}
		n := must(nsqd.New(opts))
		name := n.HTTPAddr().String()
		c.nodes = append(c.nodes, node{nsqtest.NewAPI(t, name, nil).As(rootSecret), name, n.TCPAddr().String(), run(t, n.Run)})
	}
	c.awaitListed("/nodes", nodes)
	return c
}

const rootSecret, readerSecret = "r00t sécret", "reader"

func withAuth(t testing.TB) func(*nsqd.Options) {
	file := nsqtest.WriteFile(t, nsqtest.Identity("root", rootSecret, ".*", "permissions = [\"publish\", \"subscribe\"]\nadmin = true")+
		nsqtest.Identity("reader", readerSecret, ".*", `permissions = ["subscribe"]`))
	return func(o *nsqd.Options) { o.AuthFile = file }
}

func (c *realCluster) awaitListed(path string, nodes int) {
	c.t.Helper()
	proctest.Eventually(c.t, fmt.Sprint(nodes, " nodes in ", path), func() bool {
		return strings.Count(c.Do("GET "+path, "").Body, `"tcp_port"`) == nodes
	})
}

// create makes a topic and its channels on every node, and waits until the lookupd knows.
func (c *realCluster) create(topic string, channels ...string) {
	c.t.Helper()
	for _, n := range c.nodes {
		n.Create(topic, channels...)
	}
	c.awaitListed("/lookup?topic="+topic, len(c.nodes))
	for _, channel := range channels {
		proctest.Eventually(c.t, "the channel to be registered", func() bool {
			var registry map[string][]any
			c.Get("/debug", &registry)
			return len(registry["channel:"+topic+":"+channel]) == len(c.nodes)
		})
	}
}

// kill makes count messages dead on a node.
func (n node) kill(t testing.TB, topic, channel string, count int) {
	n.Must(fmt.Sprintf("PUT /channel/policy?topic=%s&channel=%s", topic, channel), `{"max_attempts":1}`)
	n.Publish(topic, nsqtest.Bodies("poison", count)...)
	conn := nsqtest.Dial(t, n.tcp).Subscribe(topic, channel, count)
	for range count {
		conn.Send("REQ %s 0", conn.Message().ID)
	}
	n.AwaitChannel(topic, channel, "dead_count", count)
	conn.Close()
	n.AwaitChannel(topic, channel, "client_count", 0)
}

// A mock is a daemon that gives set replies and records its requests. Like NSQ
// 1.3 it answers 404 NOT_FOUND to a GET that it does not know.
type mock struct {
	addr string

	mu       sync.Mutex
	replies  map[string]string // by path; "fail" is a 500, and the key "https_port" demands TLS
	requests []string
	last     *http.Request
	bodies   []string
}

func startMock(t testing.TB, replies map[string]string) *mock {
	m := &mock{replies: replies}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.addr = server.Listener.Addr().String()
	return m
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	m.requests, m.bodies, m.last = append(m.requests, r.Method+" "+r.URL.RequestURI()), append(m.bodies, string(body)), r
	reply, known := m.replies[r.URL.Path]
	httpsPort := m.replies["https_port"]
	m.mu.Unlock()
	switch {
	case httpsPort != "":
		http.Error(w, `{"message": "TLS_REQUIRED", "https_port": `+httpsPort+`}`, http.StatusForbidden)
	case reply == "fail":
		http.Error(w, "broken", http.StatusInternalServerError)
	case !known && r.Method != http.MethodPost:
		w.WriteHeader(http.StatusNotFound)
		io.WriteString(w, `{"message":"NOT_FOUND"}`)
	default:
		io.WriteString(w, reply)
	}
}

func (m *mock) set(path, reply string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.replies[path] = reply
}

// took returns, on one line, the requests with a prefix since it was last called.
func (m *mock) took(prefix string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := slices.DeleteFunc(m.requests, func(r string) bool { return !strings.HasPrefix(r, prefix) })
	m.requests = nil
	return strings.Join(taken, ", ")
}

func (m *mock) received() (last *http.Request, bodies []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last, slices.Clone(m.bodies)
}

// describe returns a node's entry in a lookupd's reply, which also serves as its /info.
func describe(addr, hostname, version string, topics ...string) string {
	host, port, _ := net.SplitHostPort(addr)
	return fmt.Sprintf(`{"remote_address":"10.0.0.1:1","hostname":%q,"broadcast_address":%q,"tcp_port":%s,"http_port":%[3]s,"version":%q,"topics":%s}`,
		hostname, host, port, version, must(json.Marshal(topics)))
}

// mockLookupd lists the nodes, for any topic.
func mockLookupd(t testing.TB, nodes ...string) *mock {
	producers := `{"producers":[` + strings.Join(nodes, ",") + `]}`
	return startMock(t, map[string]string{"/nodes": producers, "/lookup": producers, "/topics": `{"topics":["orders"]}`})
}

// oldNode is an NSQ 1.3 with the channel orders/billing. Its figures are multiples of n.
func oldNode(t testing.TB, hostname string, n int) *mock {
	latency := fmt.Sprintf(`"e2e_processing_latency":{"count":%d,"percentiles":[{"quantile":0.99,"value":%d}]}`, n, 1000*n)
	m := startMock(t, map[string]string{"/stats": fmt.Sprintf(`{"health":"OK","topics":[
		{"topic_name":"orders","depth":%[1]d,"backend_depth":0,"message_count":%[1]d00,"paused":false,%[2]s,"channels":[
			{"channel_name":"billing","depth":%[1]d0,"backend_depth":%[1]d,"in_flight_count":%[1]d,"deferred_count":%[1]d,"message_count":%[1]d00,
			 "requeue_count":%[1]d,"timeout_count":%[1]d,"client_count":0,"clients":[],"paused":%[3]t,%[2]s}]}]}`, n, latency, n == 1)})
	m.set("/info", describe(m.addr, hostname, "1.3.0"))
	return m
}

// oldCluster is a lookupd and two nodes of NSQ 1.3.
func oldCluster(t testing.TB) (lookupd, a, b *mock) {
	a, b = oldNode(t, "a", 1), oldNode(t, "b", 3)
	return mockLookupd(t, describe(b.addr, "b", "1.2.1", "orders"), describe(a.addr, "a", "1.3.0", "orders")), a, b
}

// describeInZone is describe for the node "east", which is in zone eu-1 and has the topic orders.
func describeInZone(addr string) string {
	return strings.Replace(describe(addr, "east", "1.3.0", "orders"), "{", `{"topology_region":"eu","topology_zone":"eu-1",`, 1)
}

// nodeWithAConsumer is the node "east". The consumer of its channel
// orders/billing uses every feature, and its connect_ts lies in the future.
func nodeWithAConsumer(t testing.TB) *mock {
	m := startMock(t, map[string]string{"/stats": `{"health":"OK","topics":[
		{"topic_name":"orders","depth":5,"backend_depth":2,"message_count":100,"channels":[
			{"channel_name":"billing","zone_local_msg_count":5,"region_local_msg_count":3,"global_msg_count":2,"client_count":1,"clients":[
				{"client_id":"w1","hostname":"worker","version":"V2","remote_address":"10.0.0.2:5000","state":3,"user_agent":"go-nsq/1.1",
				 "ready_count":2,"in_flight_count":1,"message_count":10,"finish_count":6,"requeue_count":3,"connect_ts":9000000000,
				 "sample_rate":10,"deflate":true,"snappy":true,"authed":true,"auth_identity":"ann","auth_identity_url":"https://auth.test/ann",
				 "topology_zone":"eu-2","topology_region":"eu","tls":true,"tls_cipher_suite":"suite","tls_version":"TLS1.3",
				 "tls_negotiated_protocol":"nsq","tls_negotiated_protocol_is_mutual":true}]}]}]}`})
	m.set("/info", describeInZone(m.addr))
	return m
}
