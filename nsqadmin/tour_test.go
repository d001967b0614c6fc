package nsqadmin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"nsq/nsqadmin"
)

func TestUITour(t *testing.T) {
	t.Parallel()
	east, west := nodeWithAConsumer(t), oldNode(t, "west", 3)
	both := mockLookupd(t, describeInZone(east.addr), strings.Replace(describe(west.addr, "west", "1.3.0", "orders"), "{", `{"tombstones":[true],`, 1))
	both.set("/topics", `{"topics":["ghost","orders"]}`)
	both.set("/channels", `{"channels":["haunt"]}`)
	eastOnly := mockLookupd(t, describeInZone(east.addr))
	graphite := startMock(t, map[string]string{"/render": "[]"})
	adm := startAdmin(t, viaLookupds(both.addr, eastOnly.addr), func(o *nsqadmin.Options) { o.GraphiteURL = "http://" + graphite.addr })
	b := openTab(t, adm.url("/topics/orders"))

	b.await("footer", "nsqadmin v1.")
	b.await(`[aria-label=Channels] [data-label=p99]`, "3 µs")
	b.await(`a.graph-spark[href*="width=1000"]`, "")
	b.await("h2", "Last 2h")
	chooseRange := func(value string) {
		eval[bool](b, fmt.Sprintf(`((menu) => (menu.value = %q, menu.dispatchEvent(new Event("change"))))(document.querySelector("header select"))`, value))
	}
	chooseRange("off")
	b.awaitGone("main img", "")
	chooseRange("24h")
	b.await("h2", "Last 24h")
	b.do(chromedp.Navigate(adm.url("/topics/orders/billing")))
	b.await("h2", "Last 24h")

	b.await(".card", "Delivered in zone 50%, in region 30%, globally 20%")
	b.await("[aria-label=Consumers] tr", "worker:5000 Samples 10% TLS deflate snappy ann eu / eu-2 w1 · go-nsq/1.1")
	b.await(`.badge a[href="https://auth.test/ann"]`, "ann")

	b.click("nav a", "Nodes")
	b.await("tr", "eu / eu-1 2 of 2 orders")
	b.await(".badge.warn", "1 of 2")
	b.await(".badge.warn", "orders (tombstoned)")
	equal(t, "a flag on the node that both lookupds list", b.shows(".badge.warn", "2 of 2"), false)

	b.click("tr a", east.addr)
	b.await("figcaption", "Heap objects")
	mem := "nsq." + strings.NewReplacer(".", "_", ":", "_").Replace(east.addr) + ".mem."
	contains(t, "graphs", eval[string](b, `[...document.querySelectorAll("figure img")].map((img) => decodeURIComponent(img.src)).join()`),
		mem+"*_bytes", mem+"gc_pause_*", mem+"gc_runs.count,45)", mem+"heap_objects", "from=-24h")

	b.click("nav a", "Lookup")
	b.await("li", eastOnly.addr)
	b.await("tr", "ghost / haunt")
	b.click(firstRow+" button", "Delete")
	b.confirm("Delete topic ghost?")
	equal(t, "deleting an inactive topic", both.took("POST"), "POST /topic/delete?topic=ghost")

	b.click("nav a", "Streams")
	b.click(`a[href="/topics/orders"]`, "")
	west.set("/topic/pause", "fail")
	east.took("")
	for _, verb := range []string{"Pause", "Empty", "Delete"} {
		b.click(action, verb)
		b.confirm(verb + " topic orders?")
		equal(t, verb, east.took("POST"), fmt.Sprintf("POST /topic/%s?topic=orders", strings.ToLower(verb)))
	}
	b.await("h1", "Streams")
	b.await(".toasts .warn", `Paused topic orders, but not everywhere. WARNING: got response 500 Internal Server Error "broken\n" from `+west.addr)

	b.do(chromedp.Navigate(startAdmin(t, viaNodes(east.addr)).url("/lookup")))
	b.await(".notice", "No lookupd is configured")
}
