package nsqadmin_test

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"nsq/internal/certtest"
	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
	"nsq/nsqadmin"
	"nsq/nsqd"
)

func TestWritesReachLookupdsAndNodes(t *testing.T) {
	t.Parallel()
	lookupd, a, b := oldCluster(t)
	adm := startAdmin(t, viaLookupds(lookupd.addr))
	const topic, channel = "?topic=orders", "?channel=c%23ephemeral&topic=orders"
	for _, tc := range []struct{ request, body, toLookupd, toNode string }{
		{"POST /api/topics", `{"topic":"orders"}`, "POST /topic/create" + topic, ""},
		{"POST /api/topics", `{"topic":"orders","channel":"c#ephemeral"}`, "POST /topic/create" + topic + ", POST /channel/create" + channel, "POST /channel/create" + channel},
		{"POST /api/topics/orders", `{"action":"pause"}`, "", "POST /topic/pause" + topic},
		{"POST /api/topics/orders/c%23ephemeral", `{"action":"empty"}`, "", "POST /channel/empty" + channel},
		{"DELETE /api/topics/orders", "", "POST /topic/delete" + topic, "POST /topic/delete" + topic},
		{"DELETE /api/topics/orders/~.", "", "POST /channel/delete?channel=.&topic=orders", "POST /channel/delete?channel=.&topic=orders"},
		{"DELETE /api/nodes/" + a.addr, `{"topic":"orders"}`, "POST /topic/tombstone?node=" + url.QueryEscape(a.addr) + "&topic=orders", "POST /topic/delete" + topic},
		{"POST /api/publish?topic=orders&defer=250&node=" + a.addr, "hello", "", "POST /pub?defer=250&topic=orders"},
	} {
		equal(t, tc.request, adm.Must(tc.request, tc.body), `{"message":""}`)
		equal(t, tc.request+" to the lookupd", lookupd.took("POST"), tc.toLookupd)
		equal(t, tc.request+" to the node", a.took("POST"), tc.toNode)
	}

	b.took("")
	startAdmin(t, viaNodes(a.addr, b.addr)).Must("POST /api/topics", `{"topic":"orders","channel":"c#ephemeral"}`)
	equal(t, "creation without lookupds", b.took("POST"), "POST /topic/create"+topic+", POST /channel/create"+channel)

	b.set("/topic/pause", "fail")
	contains(t, "one failed write", adm.Must("POST /api/topics/orders", `{"action":"pause"}`), `{"message":"WARNING: got response 500`, b.addr)
	a.set("/topic/pause", "fail")
	equal(t, "all writes failed", adm.Do("POST /api/topics/orders", `{"action":"pause"}`).Status, 502)
	a.set("/info", "fail")
	equal(t, "tombstone of a broken node", adm.Do("DELETE /api/nodes/"+a.addr, `{"topic":"orders"}`).Status, 502)
}

func TestBadRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	lookupd, a, _ := oldCluster(t)
	adm := startAdmin(t, viaLookupds(lookupd.addr))
	for _, tc := range [][3]string{
		{"POST /api/topics", "", "400 EOF"},
		{"POST /api/topics", "{", "400 unexpected EOF"},
		{"POST /api/topics", `{"topic":"a b"}`, "400 INVALID_TOPIC"},
		{"POST /api/topics", `{"topic":"a","channel":"a b"}`, "400 INVALID_CHANNEL"},
		{"POST /api/topics", strings.Repeat(" ", 1<<20+1), "413 BODY_TOO_BIG"},
		{"POST /api/topics/orders", `{"action":"delete"}`, "400 INVALID_ACTION"},
		{"DELETE /api/topics/*", "", "400 INVALID_TOPIC"},
		{"DELETE /api/nodes/" + a.addr, "", "400 INVALID_BODY"},
		{"DELETE /api/nodes/" + a.addr, "{}", "400 INVALID_TOPIC"},
		{"POST /api/publish?topic=orders", "x", "400 MISSING_ARG_NODE"},
		{"POST /api/publish?topic=orders&defer=-1", "x", "400 INVALID_DEFER"},
		{"POST /api/dead/empty?topic=orders", "", "400 MISSING_ARG_CHANNEL"},
		{"PUT /api/policy?topic=orders&channel=", "{}", "400 INVALID_ARG_CHANNEL"},
		{"PUT /api/drain?node=" + a.addr, "null", "400 INVALID_BODY"},
		{"GET /api/messages?topic=orders&limit=1001", "", "400 INVALID_ARG_LIMIT"},
		{"GET /api/messages?topic=orders&after=x", "", "400 INVALID_ARG_AFTER"},
		{"GET /api/messages?topic=orders", "", "501 NOT_SUPPORTED"},
		{"GET /api/policy?topic=orders", "", "501 NOT_SUPPORTED"},
	} {
		adm.refuses(tc[0], tc[1], tc[2])
	}
	adm.with("Sec-Fetch-Site", "cross-site").refuses("DELETE /api/topics/orders", "", "403 FORBIDDEN")
	equal(t, "writes", lookupd.took("POST")+a.took("POST")+a.took("PUT"), "")
}

func TestOnlyAdminsWriteOrReadMessages(t *testing.T) {
	t.Parallel()
	lookupd, _, _ := oldCluster(t)
	adm := startAdmin(t, viaLookupds(lookupd.addr), func(o *nsqadmin.Options) { o.AdminUsers, o.ACLHTTPHeader = []string{"ann"}, "X-User" })
	for _, request := range []string{
		"POST /api/topics", "POST /api/topics/t", "POST /api/topics/t/c", "DELETE /api/topics/t", "DELETE /api/topics/t/c", "DELETE /api/nodes/n",
		"DELETE /api/vanished", "GET /api/messages", "POST /api/message/delete", "POST /api/message/retry", "POST /api/dead/empty",
		"POST /api/dead/retry", "POST /api/publish", "PUT /api/policy", "DELETE /api/policy", "PUT /api/drain",
	} {
		adm.refuses(request, "", "403 FORBIDDEN")
		adm.with("X-User", "Ann").refuses(request, "", "403 FORBIDDEN")
		equal(t, request+" is forbidden to an admin", adm.with("X-User", "ann").Do(request, "").Status == 403, false)
	}
	adm.Must("GET /api/topics/orders", "")
}

func TestNotifications(t *testing.T) {
	t.Parallel()
	lookupd, a, b := oldCluster(t)
	endpoint := startMock(t, nil)
	adm := startAdmin(t, viaLookupds(lookupd.addr), func(o *nsqadmin.Options) { o.NotificationHTTPEndpoint = "http://" + endpoint.addr + "/events" })

	a.set("/topic/empty", "fail")
	b.set("/topic/empty", "fail")
	equal(t, "failed action", adm.Do("POST /api/topics/orders", `{"action":"empty"}`).Status, 502)
	adm.with("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("ann:pw"))).with("X-Scheme", "https").with("User-Agent", "cli").
		Must("POST /api/topics", `{"topic":"orders","channel":"billing"}`)

	var events []string
	proctest.Eventually(t, "two events", func() bool { _, events = endpoint.received(); return len(events) >= 2 })
	contains(t, "first event", events[0], `{"action":"create_topic","topic":"orders","timestamp":`)
	contains(t, "second event", events[1], `{"action":"create_channel","topic":"orders","channel":"billing","timestamp":`,
		`"user":"ann","remote_ip":"127.0.0.1:`, `"user_agent":"cli","url":"https://`, fmt.Sprintf(`/api/topics","via":%q}`, must(os.Hostname())))

	hangsUp := nsqtest.NewRelay(t, "")
	adm = startAdmin(t, viaLookupds(lookupd.addr), func(o *nsqadmin.Options) { o.NotificationHTTPEndpoint = "http://ann:hunter2@" + hangsUp.Addr })
	adm.Must("DELETE /api/topics/orders", "")
	proctest.Eventually(t, "the failure in the log", func() bool { return strings.Contains(adm.log.String(), "delete_topic") })
	equal(t, "password in the log", strings.Contains(adm.log.String(), "hunter2"), false)
}

func TestEachActionIsNotifiedWithItsTarget(t *testing.T) {
	t.Parallel()
	lookupd, a, _ := oldCluster(t)
	endpoint := startMock(t, nil)
	adm := startAdmin(t, viaLookupds(lookupd.addr), func(o *nsqadmin.Options) { o.NotificationHTTPEndpoint = "http://" + endpoint.addr })
	const topic, channel = `_topic","topic":"orders"`, `_channel","topic":"orders","channel":"billing"`
	for i, tc := range []struct{ request, body, want string }{
		{"POST /api/topics/orders", `{"action":"pause"}`, "pause" + topic},
		{"POST /api/topics/orders", `{"action":"unpause"}`, "unpause" + topic},
		{"POST /api/topics/orders", `{"action":"empty"}`, "empty" + topic},
		{"DELETE /api/topics/orders", "", "delete" + topic},
		{"POST /api/topics/orders/billing", `{"action":"pause"}`, "pause" + channel},
		{"POST /api/topics/orders/billing", `{"action":"unpause"}`, "unpause" + channel},
		{"POST /api/topics/orders/billing", `{"action":"empty"}`, "empty" + channel},
		{"DELETE /api/topics/orders/billing", "", "delete" + channel},
		{"DELETE /api/nodes/" + a.addr, `{"topic":"orders"}`, `tombstone_topic_producer","topic":"orders","node":"` + a.addr + `"`},
	} {
		adm.Must(tc.request, tc.body)
		var events []string
		proctest.Eventually(t, "the event of "+tc.request, func() bool { _, events = endpoint.received(); return len(events) > i })
		contains(t, tc.request, events[i], `{"action":"`+tc.want+`,"timestamp":`)
	}
	last, _ := endpoint.received()
	equal(t, "request", last.Method+" "+last.Header.Get("Content-Type"), "POST application/json")
}

type listing struct {
	Messages []struct {
		Node, ID string
		Body     []byte
	}
	Next string
}

func TestMessagesAcrossNodes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.create("orders", "billing")
	c.nodes[0].Publish("orders", nsqtest.Bodies("many", 40)...)
	c.nodes[1].Publish("orders", "one", "a needle & more")
	adm := startAdmin(t, viaLookupds(c.addr))
	const channel = "?topic=orders&channel=billing"

	seen := make(map[string]int)
	for page := (listing{}); ; {
		adm.Get("/api/messages"+channel+"&limit=7&after="+page.Next, &page)
		equal(t, "page within the limit and one a node", len(page.Messages) < 7+3, true)
		for _, m := range page.Messages {
			seen[string(m.Body)]++
			equal(t, "times listed", seen[string(m.Body)], 1)
		}
		if page.Next == "" {
			break
		}
	}
	equal(t, "messages listed", len(seen), 42)

	var found listing
	adm.Get("/api/messages"+channel+"&contains="+url.QueryEscape("needle & m"), &found)
	if len(found.Messages) != 1 || found.Messages[0].Node != c.nodes[1].name {
		t.Fatalf("found %+v", found)
	}
	remove := "POST /api/message/delete" + channel + "&node=" + found.Messages[0].Node + "&id=" + found.Messages[0].ID
	adm.Must(remove, "")
	equal(t, "depth after deleting", c.nodes[1].Channel("orders", "billing").Int("depth"), 1)
	adm.refuses(remove, "", "404 MESSAGE_NOT_FOUND")
	adm.refuses("GET /api/messages?topic=orders&channel=absent", "", "404 CHANNEL_NOT_FOUND")

	c.nodes[2].kill(t, "orders", "billing", 2)
	equal(t, "emptying the dead", adm.Must("POST /api/dead/empty"+channel, ""), `{"count":2,"message":""}`)
}

func TestPoliciesAndDraining(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	c.create("orders", "billing")
	adm := startAdmin(t, viaLookupds(c.addr))
	const policy = " /api/policy?topic=orders&channel=billing"

	adm.Must("PUT"+policy, `{"max_attempts":3}`)
	equal(t, "nodes with the policy", strings.Count(adm.Must("GET"+policy, ""), `{"max_attempts":3,"source":"stored"}`), 2)
	refusal := adm.Do("PUT"+policy, `{"ttl":"soon"}`)
	equal(t, "bad policy", refusal.Status, 400)
	contains(t, "its detail", refusal.Detail, "soon")
	adm.Must("DELETE"+policy, "")
	equal(t, "nodes without one", strings.Count(adm.Must("GET"+policy, ""), `{"source":"none"}`), 2)

	adm.Must("GET /api/overview", "")
	adm.Must("PUT /api/drain?node="+c.nodes[0].name, "true")
	c.awaitListed("/nodes", 1)
	equal(t, "a drained node is not missed", fmt.Sprint(states(adm.figures("/api/overview"))), fmt.Sprintf("map[%s:ok]", c.nodes[1].name))
}

func TestDeleteWithoutTheSecretLeavesLookupdsAlone(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, withAuth(t))
	c.create("orders", "billing")
	adm := startAdmin(t, viaLookupds(c.addr))

	for request, body := range map[string]string{"DELETE /api/topics/orders": "", "DELETE /api/topics/orders/billing": "", "DELETE /api/nodes/" + c.nodes[0].name: `{"topic":"orders"}`} {
		adm.refuses(request, body, "401 AUTH_REQUIRED")
		adm.with("X-NSQ-Secret", readerSecret).refuses(request, body, "403 SECRET_REFUSED")
		contains(t, "lookup after "+request, c.Must("GET /lookup?topic=orders", ""), `"billing"`, `"tcp_port"`)
	}
	adm.with("Authorization", "Bearer "+rootSecret).refuses("DELETE /api/topics/orders", "", "401 AUTH_REQUIRED") // a proxy's
	adm.With("X-NSQ-Secret", url.PathEscape(rootSecret)).Must("DELETE /api/topics/orders/billing", "")
	adm.With("X-NSQ-Secret", url.PathEscape(rootSecret)).Must("DELETE /api/topics/orders", "")
	equal(t, "topic is gone", c.nodes[0].Topic("orders") == nil, true)
	equal(t, "secret in the log", strings.Contains(adm.log.String(), "r00t"), false)
}

func TestSecretTravelsOnlyOverTheTLSThatANodeRequires(t *testing.T) {
	t.Parallel()
	ca := certtest.NewCA(t)
	server, client := ca.Issue("nsqd"), ca.Issue("nsqadmin")
	opts := nsqd.NewOptions()
	opts.TCPAddress, opts.HTTPAddress, opts.HTTPSAddress, opts.DataPath, opts.LogOutput = anyPort, anyPort, anyPort, t.TempDir(), new(proctest.Buffer)
	opts.TLSCert, opts.TLSKey, opts.TLSRootCAFile, opts.TLSClientAuthPolicy = server.CertFile, server.KeyFile, ca.File, "require-verify"
	withAuth(t)(opts)
	secure := must(nsqd.New(opts))
	run(t, secure.Run)

	// The plain port is a stand-in, to see what reaches it.
	plain := startMock(t, map[string]string{})
	plain.set("https_port", fmt.Sprint(secure.HTTPSAddr().(*net.TCPAddr).Port))
	adm := startAdmin(t, viaNodes(plain.addr), func(o *nsqadmin.Options) {
		o.HTTPClientTLSRootCAFile, o.HTTPClientTLSCert, o.HTTPClientTLSKey = ca.File, client.CertFile, client.KeyFile
	})
	adm.With("X-NSQ-Secret", url.PathEscape(rootSecret)).Must("POST /api/topics", `{"topic":"orders"}`)
	last, _ := plain.received()
	equal(t, "secret on the plain port", last.Header.Get("Authorization"), "")
	equal(t, "topics", adm.Must("GET /api/topics", ""), `{"topics":["orders"],"message":""}`)
}

func TestSkipVerifyAcceptsANodeOfAnUnknownCA(t *testing.T) {
	t.Parallel()
	secure := httptest.NewTLSServer(oldNode(t, "a", 1))
	defer secure.Close()
	plain := startMock(t, map[string]string{"https_port": fmt.Sprint(secure.Listener.Addr().(*net.TCPAddr).Port)})
	for skip, want := range map[bool]string{false: "certificate", true: `{"topics":["orders"],"message":""}`} {
		adm := startAdmin(t, viaNodes(plain.addr), func(o *nsqadmin.Options) { o.HTTPClientTLSInsecureSkipVerify = skip })
		contains(t, fmt.Sprint("reply with skip-verify ", skip), adm.Do("GET /api/topics", "").Body, want)
	}
}

func TestGraphiteIsAlwaysVerified(t *testing.T) {
	t.Parallel()
	ca := certtest.NewCA(t)
	graphite := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") }))
	graphite.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue("graphite").TLS}}
	graphite.StartTLS()
	defer graphite.Close()
	withBOM := nsqtest.WriteFile(t, "\ufeff"+string(must(os.ReadFile(ca.File))))
	for roots, want := range map[string]int{"": http.StatusInternalServerError, withBOM: http.StatusOK} {
		adm := startAdmin(t, viaNodes(startMock(t, map[string]string{}).addr), func(o *nsqadmin.Options) {
			o.GraphiteURL, o.HTTPClientTLSRootCAFile, o.HTTPClientTLSInsecureSkipVerify = graphite.URL, roots, true
		})
		equal(t, "status with the roots "+roots, adm.Do("GET /api/graphite?metric=rate&target=x", "").Status, want)
	}
}
