package nsqadmin_test

import (
	"compress/flate"
	"compress/gzip"
	"io"
	"regexp"
	"strings"
	"testing"

	"nsq/internal/config/configtest"
	"nsq/internal/nsqtest"
	"nsq/nsqadmin"
)

func TestManualListsEveryFlag(t *testing.T) {
	configtest.CheckFlagTable(t, "../docs/nsqadmin.md", nsqadmin.NewOptions())
}

func TestBadOptionsAreNamed(t *testing.T) {
	t.Parallel()
	notPEM := nsqtest.WriteFile(t, "hello")
	type options = nsqadmin.Options
	for _, tc := range []struct {
		want   string
		change func(*options)
	}{
		{"give either", viaLookupds()},
		{"give either", viaNodes("127.0.0.1:1")},
		{"--lookupd-http-address", viaLookupds("127.0.0.1")},
		{"--lookupd-http-address", viaLookupds("http://127.0.0.1:1")},
		{"--base-path", func(o *options) { o.BasePath = "/:x" }},
		{"--allow-config-from-cidr", func(o *options) { o.AllowConfigFromCIDR = "127.0.0.1" }},
		{"--graphite-url", func(o *options) { o.GraphiteURL = "graphite:80" }},
		{"--statsd-interval", func(o *options) { o.GraphiteURL, o.StatsdInterval = "http://127.0.0.1:1", 0 }},
		{"--notification-http-endpoint", func(o *options) { o.NotificationHTTPEndpoint = "/events" }},
		{"go together", func(o *options) { o.HTTPClientTLSKey = notPEM }},
		{"--http-client-tls-cert", func(o *options) { o.HTTPClientTLSCert, o.HTTPClientTLSKey = notPEM, notPEM }},
		{"no PEM certificate", func(o *options) { o.HTTPClientTLSRootCAFile = notPEM }},
	} {
		opts := nsqadmin.NewOptions()
		opts.LookupdHTTPAddresses = []string{"127.0.0.1:1"}
		tc.change(opts)
		if err := opts.Check(); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want an error with %q", err, tc.want)
		}
	}
}

func TestEverythingIsUnderTheBasePath(t *testing.T) {
	t.Parallel()
	lookupd, _, _ := oldCluster(t)
	adm := startAdmin(t, viaLookupds(lookupd.addr), func(o *nsqadmin.Options) { o.BasePath = "ops/nsq/" })
	for _, path := range []string{"/ping", "/metrics", "/api/topics", "/config/base_path", "/static/app.js", "/static/vendor/preact.LICENSE", "/"} {
		adm.Must("GET /ops/nsq"+path, "")
		adm.refuses("GET "+path, "", "404 NOT_FOUND")
	}
	equal(t, "redirect", adm.Do("GET /ops/nsq", "").Header.Get("Location"), "/ops/nsq/")

	for _, path := range []string{"/topics", "/topics/absent", "/topics/a/b", "/nodes", "/nodes/x", "/counter", "/lookup"} {
		page := adm.Do("GET /ops/nsq"+path, "")
		equal(t, path, page.Header.Get("Content-Type"), "text/html; charset=utf-8")
		contains(t, "policy", page.Header.Get("Content-Security-Policy"), "default-src 'none'")
	}
	links := regexp.MustCompile(`"(/[^"]*\.\w+)"`).FindAllStringSubmatch(adm.Must("GET /ops/nsq/", ""), -1)
	equal(t, "the page has links", len(links) > 10, true)
	for _, link := range links {
		adm.Must("GET "+link[1], "")
	}
}

func TestAssets(t *testing.T) {
	t.Parallel()
	lookupd, _, _ := oldCluster(t)
	adm := startAdmin(t, viaLookupds(lookupd.addr), func(o *nsqadmin.Options) { o.DevStaticDir = "ui" })
	script := adm.Do("GET /static/app.js", "")
	equal(t, "type", script.Header.Get("Content-Type"), "text/javascript; charset=utf-8")
	equal(t, "unchanged asset", adm.With("If-None-Match", script.Header.Get("ETag")).Do("GET /static/app.js", "").Status, 304)
	for _, path := range []string{"/static/absent.js", "/fonts/absent", "/static/lib", "/static/%2e%2e/ui.go"} {
		reply := adm.Do("GET "+path, "")
		equal(t, path, reply.Status, 404)
		equal(t, path, reply.Body, "NOT_FOUND")
	}
}

func TestFirstAcceptedCodingIsUsed(t *testing.T) {
	t.Parallel()
	lookupd, _, _ := oldCluster(t)
	adm := startAdmin(t, viaLookupds(lookupd.addr))
	for accepted, want := range map[string]string{"br, gzip, deflate": "gzip", "deflate,gzip": "deflate", "gzip; q=0, deflate;q=0.5": "deflate", "br": ""} {
		for path, text := range map[string]string{"/api/topics": `"orders"`, "/metrics": "nsq_build_info", "/absent": "NOT_FOUND"} {
			reply := adm.With("Accept-Encoding", accepted).Do("GET "+path, "")
			equal(t, accepted, reply.Header.Get("Content-Encoding"), want)
			var body io.Reader = strings.NewReader(reply.Body)
			switch want {
			case "gzip":
				body = must(gzip.NewReader(body))
			case "deflate":
				body = flate.NewReader(body)
			}
			contains(t, path, string(must(io.ReadAll(body))), text)
		}
	}
}

func TestConfig(t *testing.T) {
	t.Parallel()
	first, _, _ := oldCluster(t)
	second := startMock(t, map[string]string{"/topics": `{"topics":["other"]}`})
	adm := startAdmin(t, viaLookupds(first.addr))
	for key, want := range map[string]string{"log_level": "2", "statsd_interval": "60000000000", "admin_users": "[]", "acl_http_header": "X-Forwarded-User", "graphite_url": ""} {
		equal(t, key, adm.Must("GET /config/"+key, ""), want)
	}
	equal(t, "new level", adm.Must("PUT /config/log_level", "FATAL"), "5")
	list := `["` + second.addr + `"]`
	equal(t, "new lookupds", adm.Must("PUT /config/nsqlookupd_http_addresses", list), list)
	contains(t, "topics", adm.Must("GET /api/topics", ""), `["other"]`)

	adm.refuses("GET /config/absent", "", "400 INVALID_OPTION")
	adm.refuses("PUT /config/base_path", "/x", "400 INVALID_OPTION")
	adm.refuses("PUT /config/log_level", "", "413 INVALID_VALUE")
	adm.refuses("PUT /config/log_level", strings.Repeat(" ", 1<<20+1), "413 INVALID_VALUE")
	adm.refuses("PUT /config/log_level", "loud", "400 INVALID_VALUE")
	adm.refuses("PUT /config/nsqlookupd_http_addresses", `["no port"]`, "400 INVALID_VALUE")

	closed := startAdmin(t, viaLookupds(first.addr), func(o *nsqadmin.Options) { o.AllowConfigFromCIDR = "10.0.0.0/8" })
	closed.with("X-Forwarded-For", "10.0.0.1").refuses("GET /config/log_level", "", "403 FORBIDDEN")
}

func TestGraphite(t *testing.T) {
	t.Parallel()
	lookupd, _, _ := oldCluster(t)
	graphite := startMock(t, map[string]string{})
	adm := startAdmin(t, viaLookupds(lookupd.addr), func(o *nsqadmin.Options) {
		o.GraphiteURL, o.ProxyGraphite, o.BasePath = "http://ann:hunter2@"+graphite.addr+"/g/", true, "/x"
	})
	const rate = "GET /x/api/graphite?metric=rate&target=sum(a.*)"
	for reply, want := range map[string]string{`[{"datapoints":[[90,1],[5,2]]}]`: "1.50", `[{"datapoints":[[null,1]]}]`: "N/A", `[{"datapoints":[[-1,1]]}]`: "N/A", `[]`: "N/A"} {
		graphite.set("/g/render", reply)
		equal(t, reply, adm.Must(rate, ""), `{"rate":"`+want+`"}`)
		equal(t, "request", graphite.took(""), "GET /g/render?format=json&from=-120sec&target=sum%28a.%2A%29&until=-60sec")
	}
	adm.refuses("GET /x/api/graphite?target=%zz", "", "400 INVALID_REQUEST")
	adm.refuses("GET /x/api/graphite?target=a", "", "400 INVALID_ARG_METRIC")
	adm.refuses("GET /x/api/graphite?metric=rate", "", "400 INVALID_ARG_TARGET")

	graphite.set("/g/render", "\x89PNG\r\n\x1a\n")
	image := adm.With("Cookie", "session=1").Do("GET /x/render?target=a&target=b", "")
	equal(t, "type", image.Header.Get("Content-Type"), "image/png")
	equal(t, "relayed request", graphite.took(""), "GET /g/render?target=a&target=b")
	last, _ := graphite.received()
	_, password, _ := last.BasicAuth()
	equal(t, "password and cookie at Graphite", password+last.Header.Get("Cookie"), "hunter2")

	graphite.set("/g/render", "fail")
	shown := adm.refuses(rate, "", "500 INTERNAL_ERROR").Body + adm.Do("GET /x/render", "").Body + adm.Must("GET /x/", "") + adm.Must("GET /x/config/graphite_url", "")
	equal(t, "password shown", strings.Contains(shown+adm.log.String(), "hunter2"), false)
}

func TestRenderNeedsTheProxyFlag(t *testing.T) {
	t.Parallel()
	lookupd, _, _ := oldCluster(t)
	graphite := startMock(t, map[string]string{"/render": "[]"})
	adm := startAdmin(t, viaLookupds(lookupd.addr), func(o *nsqadmin.Options) { o.GraphiteURL = "http://" + graphite.addr })
	adm.refuses("GET /render?target=a", "", "404 NOT_FOUND")
	equal(t, "requests to Graphite", graphite.took(""), "")
}
