package nsqadmin_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
	"nsq/nsqadmin"
	"nsq/nsqd"
)

const (
	firstRow = "tbody tr:first-child"
	heading  = ".heading"
	action   = ".heading button"
)

// shop returns two nodes on which orders/billing has 30 messages and no consumer.
func shop(t *testing.T, change ...func(*nsqd.Options)) *realCluster {
	t.Parallel()
	chromium(t)
	c := startCluster(t, 2, change...)
	c.create("clicks", "archive")
	c.create("orders", "billing")
	c.nodes[0].Publish("orders", nsqtest.Bodies("first", 10)...)
	c.nodes[1].Publish("orders", nsqtest.Bodies("second", 20)...)
	return c
}

func (c *realCluster) depth(topic, channel string) (depth int) {
	for _, n := range c.nodes {
		depth += n.Channel(topic, channel).Int("depth")
	}
	return depth
}

func (a admin) url(path string) string { return "http://" + a.addr + path }

func TestUIFindsPausesAndEmptiesTheStuckChannel(t *testing.T) {
	c := shop(t)
	b := openTab(t, startAdmin(t, viaLookupds(c.addr), func(o *nsqadmin.Options) { o.BasePath = "/ops/nsq" }).url("/ops/nsq"))

	b.await(firstRow, "orders / billing Backlog with no consumer 30")
	b.click(firstRow+" a", "billing")
	b.await("h1", "billing")
	equal(t, "address", eval[string](b, "location.pathname"), "/ops/nsq/topics/orders/billing")

	b.click(action, "Pause")
	b.confirm("Pause channel orders / billing?")
	b.await(heading, "Paused")
	equal(t, "paused", c.nodes[1].Channel("orders", "billing")["paused"], any(true))
	b.click(action, "Unpause")
	b.awaitGone(heading, "Paused")

	b.click(action, "Empty")
	b.await("dialog", "This destroys 30 messages")
	b.press(kb.Enter) // the focus starts on Cancel
	b.awaitGone("dialog", "")
	equal(t, "depth after cancelling", c.depth("orders", "billing"), 30)

	b.click(action, "Empty")
	c.nodes[0].Publish("orders", "late")
	b.await(".tile", "Waiting 31") // a refresh, under the open dialog
	b.confirm("This destroys 31 messages")
	equal(t, "depth", c.depth("orders", "billing"), 0)

	b.click(action, "Delete")
	b.confirm("This destroys no messages")
	b.await(".empty", "No channels")
}

func TestUIDialogsOverAFrozenPageAndAFailingCluster(t *testing.T) {
	t.Parallel()
	a := oldNode(t, "a", 1)
	lookupd, other := mockLookupd(t, describe(a.addr, "a", "1.3.0", "orders")), mockLookupd(t)
	b := openTab(t, startAdmin(t, viaLookupds(lookupd.addr, other.addr)).url("/topics/orders"))
	b.await(".tile", "Waiting in channels 10")
	eval[bool](b, `((real) => {
		window.asked = [];
		window.fetch = (url, options) => (asked.push(url.search), real(url, options));
		document.querySelector(".live").click();
	})(fetch), true`)
	b.await(".live", "Frozen")

	other.set("/nodes", "fail")
	b.click("tr button", "Tombstone")
	b.await("dialog", "This destroys at least 13 messages")
	a.set("/stats", `{"health":"OK","topics":[{"topic_name":"orders"}]}`)
	b.await("dialog", "This may destroy messages that could not be counted")
	b.await("dialog .warn", other.addr)
	b.click("dialog button", "Cancel")
	b.awaitGone("dialog", "")
	equal(t, "polls by the frozen page", eval[bool](b, `asked.includes("?topic=orders")`), false)
	equal(t, "its figures stay", b.shows(".tile", "Waiting in channels 10"), true)
	b.click(".live", "Frozen")
	b.await(".tile", "Waiting in channels 0")

	b.click(action, "Delete")
	release := b.holdReply("DELETE", "/api/topics/orders", func() { b.click("dialog [type=submit]", "") })
	b.click("dialog button", "Close")
	b.click("nav a", "Counter")
	release()
	b.await(".toasts", "Deleted topic orders")
	equal(t, "address", eval[string](b, "location.pathname"), "/counter")
}

func TestUIFindsDeletesAndRetriesMessages(t *testing.T) {
	c := shop(t)
	c.nodes[0].kill(t, "clicks", "archive", 2)
	c.nodes[1].kill(t, "clicks", "archive", 1)
	c.nodes[1].Publish("orders", `{"needle":9007199254740993,"pad":"`+strings.Repeat("x", 5000)+`"}`)
	b := openTab(t, startAdmin(t, viaLookupds(c.addr)).url("/topics/orders/billing"))

	b.click(".tabs a", "Messages")
	b.await("footer", "31 messages shown")
	b.fill("input[name=text]", "needle"+kb.Enter)
	b.await("footer", "1 message shown")
	b.click("summary", "needle")
	b.click("button", "Load all")
	b.await("pre", `"needle": 9007199254740993,`)
	b.click(".choice button", "Hex")
	b.await("pre", "00000000 7b 22 6e")
	b.click("button", "Delete message")
	b.confirm("This destroys 1 message")
	equal(t, "depth", c.depth("orders", "billing"), 30)

	b.click("nav a", "Streams")
	b.await("tr", "clicks / archive 3 dead messages")
	b.click("tr a", "archive")
	b.click(".tile a", "See them")
	b.click("summary", "poison")
	b.click("button", "Retry now")
	b.await(".tile", "Dead 2")
	b.click("button", "Retry all dead")
	b.confirm("Retry 2 dead messages?")
	b.await(".toasts", "Retried 2 dead messages")
	equal(t, "retried", c.depth("clicks", "archive"), 3)
}

func TestUIAsksForTheSecretAndEditsPolicies(t *testing.T) {
	c := shop(t, withAuth(t))
	c.nodes[0].Must("PUT /channel/policy?topic=orders&channel=billing", `{"max_attempts":4,"ttl":"48h"}`)
	b := openTab(t, startAdmin(t, viaLookupds(c.addr)).url("/topics/orders/billing?tab=policy"))

	b.fill("input[name=secret]", readerSecret+kb.Enter)
	b.await("dialog", "does not allow this")
	b.fill("input[name=secret]", rootSecret+kb.Enter)
	b.await("h2", "Nodes differ")

	b.click("button", "Edit policy")
	b.fill("input[name=max_attempts]", "2")
	b.fill("input[name=ttl]", "soon"+kb.Enter)
	b.await("dialog [role=alert]", "answered")
	b.fill("input[name=ttl]", "48h0m0s")
	b.confirm("This destroys up to 20 messages") // those of the node that had no ttl
	b.awaitGone("h2", "Nodes differ")
	contains(t, "policy", c.nodes[1].Must("GET /channel/policy?topic=orders&channel=billing", ""), `"max_attempts":2`, `"ttl":"48h`)

	setAttempts := func(n string) {
		b.click("button", "Edit policy")
		b.fill("input[name=max_attempts]", n)
		b.confirm("Policy of")
	}
	release := b.holdReply("GET", "/api/policy", func() { setAttempts("3") })
	setAttempts("5")
	b.await("tr", " 5 48h")
	release()
	equal(t, "the later policy outlasts a slow reply", b.shows("tr", " 5 48h"), true)

	b.click(action, "Publish")
	b.fill("textarea", "hello")
	b.confirm("Publish to orders")
	equal(t, "depth", c.depth("orders", "billing"), 31)
}

func TestUIGivesOnlyAdminsControls(t *testing.T) {
	c := shop(t)
	adm := startAdmin(t, viaLookupds(c.addr), func(o *nsqadmin.Options) { o.AdminUsers = []string{"ann"} })
	b := openTab(t, adm.url("/topics/orders"))
	b.await("header", "Read-only")
	b.await("tr", "billing Backlog with no consumer")
	equal(t, "action buttons", b.shows("main .button", ""), false)
	b.click(".tabs a", "Messages")
	b.await(".empty", "for admins only")

	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(adm.url(""))))
		r.Out.Header.Set("X-Forwarded-User", "ann")
	}})
	defer proxy.Close()
	b.do(chromedp.Navigate(proxy.URL + "/nodes/" + c.nodes[1].name))
	b.click("tr:nth-child(3) button", "Tombstone")
	b.confirm("This destroys 20 messages")
	equal(t, "depth", c.depth("orders", "billing"), 10)
}

func TestUINamesNodesThatDrainOrDie(t *testing.T) {
	c := shop(t)
	b := openTab(t, startAdmin(t, viaLookupds(c.addr)).url("/nodes/"+c.nodes[0].name))
	b.click(action, "Drain")
	b.confirm("No message is destroyed")
	b.await(".notice", c.nodes[0].name+" is draining")
	b.click(action, "Stop draining")
	b.awaitGone("main .notice", "")

	b.click("nav a", "Streams")
	b.fill("input[type=search]", "bill")
	b.awaitGone("tr", "archive")
	c.nodes[1].stop()
	b.await(".notice", c.nodes[1].name+" has vanished")
	b.await(".notice", "It last held 20 messages")
	b.await(".tile", "Nodes 1 of 2")
	equal(t, "the field in focus after refreshes", eval[string](b, "document.activeElement.value"), "bill")
	b.click(".notice button", "Forget")
	b.awaitGone("main .notice", "")
}

func TestUIKeepsMarkupAsText(t *testing.T) {
	markup := func(field string) string { return `"'></script><img src=x onerror=alert(1) class=injected>` + field }
	auth := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"ttl":3600,"identity":%q,"identity_url":"javascript:alert(1)","authorizations":[{"topic":".*","channels":[".*"],"permissions":["subscribe","publish"],"admin":true}]}`, markup("identity"))
	}))
	t.Cleanup(auth.Close)
	c := shop(t, func(o *nsqd.Options) { o.AuthHTTPAddresses = []string{auth.Listener.Addr().String()} })
	c.nodes[0].Publish("clicks", markup("body"))

	fields := []string{"client_id", "hostname", "user_agent", "topology_zone", "topology_region"}
	identify := map[string]string{}
	for _, field := range fields {
		identify[field] = markup(field)
	}
	conn := nsqtest.Dial(t, c.nodes[0].tcp).Send("IDENTIFY").Body(string(must(json.Marshal(identify)))).OK()
	conn.Send("AUTH").Body("any").Frame()
	conn.Subscribe("clicks", "archive", 0)

	odd := startMock(t, map[string]string{"/stats": fmt.Sprintf(`{"health":%q,"topics":[{"topic_name":%q}]}`, markup("health"), markup("topic"))})
	odd.set("/info", describe(odd.addr, markup("host"), markup("version")))
	b := openTab(t, startAdmin(t, viaNodes(c.nodes[0].name, odd.addr)).url("/"))
	sees := func(fields ...string) {
		t.Helper()
		for _, field := range fields {
			b.await("main", markup(field))
		}
		equal(t, "markup in the page", b.shows(".injected, main script, [href^=javascript]", ""), false)
	}
	sees("health", "topic")
	b.click("nav a", "Nodes")
	sees("host", "version")
	b.click("tr a", c.nodes[0].name)
	sees(append(fields, "identity")...)
	b.click("tr a", "archive")
	b.await("h1", "archive")
	sees(append(fields, "identity")...)
	b.click(".tabs a", "Messages")
	b.fill("input[name=secret]", "any"+kb.Enter)
	b.click("summary", "body")
	b.await("pre", markup("body"))
	sees("body")
}

func TestUIDeletesTheChannelNamedDotAndNotItsTopic(t *testing.T) {
	c := shop(t)
	b := openTab(t, startAdmin(t, viaLookupds(c.addr)).url("/lookup"))
	b.click(action, "New topic or channel")
	b.fill("input[name=topic]", "orders"+kb.Tab+"."+kb.Enter)
	b.await(".toasts", "Created channel orders / .")
	b.click("nav a", "Streams")
	b.click("tr a", "orders / .")
	b.click(action, "Delete")
	b.confirm("Delete channel orders / .?")
	equal(t, "the channel is gone", c.nodes[0].Channel("orders", ".") == nil, true)
	equal(t, "its neighbour's depth", c.depth("orders", "billing"), 30)
}

func TestUIOnAPhoneWithOldNodesAndGraphite(t *testing.T) {
	t.Parallel()
	lookupd, a, _ := oldCluster(t)
	graphite := startMock(t, map[string]string{"/render": `[{"datapoints":[[90,1]]}]`})
	adm := startAdmin(t, viaLookupds(lookupd.addr), func(o *nsqadmin.Options) { o.GraphiteURL = "http://" + graphite.addr })
	b := openTab(t, adm.url("/topics/orders/billing?t=12h"), chromedp.EmulateViewport(390, 2400))
	fits := func(selector, text string) {
		t.Helper()
		b.await(selector, text)
		equal(t, "overflow beside "+text, eval[bool](b, "document.documentElement.scrollWidth > innerWidth"), false)
	}

	fits(".card", "Last 12h, from Graphite 1.50/s")
	var asked string
	proctest.Eventually(t, "a graph to be fetched", func() bool {
		asked += must(url.QueryUnescape(graphite.took("")))
		return strings.Contains(asked, `summarize(sumSeries(stats.gauges.nsq.*.topic.orders.channel.billing.depth),"60sec","avg")&from=-12h`)
	})
	b.click(".tabs a", "Messages")
	fits(".empty", "Message listings are not available")
	b.click(".tabs a", "Policy")
	fits(".empty", "Policies are not available")
	b.click("nav a", "Counter")
	fits(".counter", "400")
	b.click("nav a", "Nodes")
	fits("tr", "1.2.1, out of date")
	b.click("tr a", a.addr)
	fits(heading, "Draining is not available")

	b.click("nav a", "Streams")
	fits(firstRow, "orders / billing")
	lookupd.set("/nodes", "fail")
	fits("[role=alert]", "These figures are out of date")
}

func TestUIKeepsTheFocusOnARowThatMoves(t *testing.T) {
	t.Parallel()
	stats := func(stuck int) string {
		var channels []string
		for i := range 150 {
			channels = append(channels, fmt.Sprintf(`{"channel_name":"c%03d","paused":%t}`, i, i == stuck))
		}
		return `{"health":"OK","topics":[{"topic_name":"t","channels":[` + strings.Join(channels, ",") + `]}]}`
	}
	m := startMock(t, map[string]string{"/info": "{}", "/stats": stats(-1)})
	b := openTab(t, startAdmin(t, viaNodes(m.addr)).url("/"))
	b.await("footer", "100 of 151 shown")
	b.click("button", "Show more")
	b.await("tr", "c149")

	scrolled := eval[int](b, find("tr a", "c120")+".focus(), Math.round(scrollY)")
	m.set("/stats", stats(120))
	b.await(firstRow, "c120 Paused")
	equal(t, "focus", eval[string](b, "document.activeElement.innerText"), "t / c120")
	equal(t, "the page stays about where it was", eval[bool](b, fmt.Sprintf("scrollY > 0 && Math.abs(scrollY - %d) < 100", scrolled)), true)
}
