package nsqd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"nsq/internal/nsqtest"
	"nsq/internal/protocol"
)

// Each secret contains this, so that one search finds any of them.
const secretMark = "hunter2"

const (
	publisherSecret    = secretMark + "-publisher"
	topicAdminSecret   = secretMark + "-topic"
	channelAdminSecret = secretMark + "-channel"
	otherAdminSecret   = secretMark + "-other"
	adminSecret        = secretMark + "-admin"
	unknownSecret      = secretMark + "-unknown"
)

func authFile(t *testing.T) string {
	return nsqtest.WriteFile(t, nsqtest.Identity("publisher", publisherSecret, "^t$", `permissions = ["publish", "subscribe"]`)+
		nsqtest.Identity("topic", topicAdminSecret, "^t$", "admin = true")+
		strings.Replace(nsqtest.Identity("channel", channelAdminSecret, ".*", "admin = true"), `[".*"]`, `["^c$"]`, 1)+
		nsqtest.Identity("other", otherAdminSecret, "^u$", "admin = true")+
		nsqtest.Identity("admin", adminSecret, ".*", "admin = true"))
}

// TestEveryRouteIsGuarded takes the routes from the router, so a new one is held
// to the node admin's secret until it is given a line here.
func TestEveryRouteIsGuarded(t *testing.T) {
	t.Parallel()
	n := start(t, "--auth-file="+authFile(t), "--log-level=debug")
	everyone := []string{"", unknownSecret, publisherSecret, topicAdminSecret, channelAdminSecret, otherAdminSecret, adminSecret}
	permitted := func(path string) []string {
		switch {
		case path == "/ping", path == "/info", path == "/stats", path == "/metrics":
			return everyone
		case path == "/pub", path == "/mpub":
			return []string{publisherSecret}
		case strings.HasPrefix(path, "/topic/"):
			return []string{topicAdminSecret, adminSecret}
		case strings.HasPrefix(path, "/channel/"):
			return []string{topicAdminSecret, channelAdminSecret, adminSecret}
		}
		return []string{adminSecret}
	}

	routes := n.Routes()
	if len(routes) < 40 {
		t.Fatalf("only %d routes", len(routes))
	}
	for _, route := range routes {
		request := route.Method + " " + strings.Replace(route.Path, ":key", "log_level", 1) + "?topic=t&channel=c"
		if route.Path == "/debug/pprof/profile" {
			request += "&seconds=1"
		}
		fresh := nsqtest.NewAPI(t, n.HTTPAddr().String(), nil) // so that publishes take the short cut
		for _, secret := range append(everyone, publisherSecret, "") {
			api, want := fresh.As(secret), "FORBIDDEN"
			if secret == "" {
				api = fresh
			}
			if slices.Contains(permitted(route.Path), secret) {
				want = ""
			} else if secret == "" || secret == unknownSecret {
				want = "AUTH_REQUIRED"
			}
			reply := api.Do(request, "debug")
			got := map[int]string{http.StatusUnauthorized: reply.Code, http.StatusForbidden: reply.Code}[reply.Status]
			if got != want || strings.Contains(reply.Body, secretMark) {
				t.Errorf("%s with secret %q: got %d %.200s, want %q", request, secret, reply.Status, reply.Body, want)
			}
			if (reply.Status == http.StatusUnauthorized) != (reply.Header.Get("WWW-Authenticate") == "Bearer") {
				t.Errorf("%s: status %d with header %v", request, reply.Status, reply.Header)
			}
		}
		if route.Method != http.MethodGet {
			if reply := fresh.As(adminSecret).With("Sec-Fetch-Site", "cross-site").Do(request, ""); !strings.Contains(reply.Detail, "--http-trusted-origin") {
				t.Errorf("%s from another site: got %d %s", request, reply.Status, reply.Body)
			}
		}
	}
	if strings.Contains(n.log.String(), secretMark) {
		t.Error("a secret is in the log")
	}
}

func TestTrustedNetworksAndOrigins(t *testing.T) {
	t.Parallel()
	for cidr, status := range map[string]int{"127.0.0.0/8": http.StatusOK, "192.0.2.0/24": http.StatusUnauthorized} {
		n := start(t, "--auth-file="+authFile(t), "--auth-http-trusted-cidr="+cidr, "--http-trusted-origin=https://ops.example")
		api := n.With("Origin", "https://ops.example").With("X-Forwarded-For", "192.0.2.1")
		if reply := api.Do("POST /pub?topic=t", "m"); reply.Status != status {
			t.Errorf("trusting %s: got %d %s", cidr, reply.Status, reply.Body)
		}
		checkRows(t, n.With("Origin", "https://other.example").Do, []row{{"POST /pub?topic=t", "m", 403, "FORBIDDEN"}})
		n.dial().Send("PUB t").Body("m").Expect(protocol.FrameError, "E_AUTH_FIRST AUTH required before PUB")
	}
}

func TestNoSecretIsLoggedOrShown(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"get", "post"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			fmt.Fprint(w, "cannot serve ", r.URL)
		}))
		defer server.Close()
		withPassword := strings.Replace(server.URL, "://", "://user:"+secretMark+"@", 1)
		n := start(t, "--log-level=debug", "--auth-file="+authFile(t), "--auth-http-address="+withPassword, "--auth-http-request-method="+method)

		n.dial().Send("AUTH").Body(unknownSecret).Expect(protocol.FrameError, "E_AUTH_FAILED AUTH failed")
		n.dial().Send("AUTH "+adminSecret).Expect(protocol.FrameError, "E_INVALID AUTH invalid number of parameters")
		c := n.dial().Send("AUTH").Body(publisherSecret)
		c.Frame()
		c.Subscribe("t", "c", 1)
		shown := n.As(unknownSecret).Do("POST /pub?topic=t", "m").Body +
			n.As(adminSecret).Must("GET /config/auth_http_addresses", "") +
			n.Must("GET /stats?format=json", "")
		n.stop()
		if all := shown + n.log.String(); strings.Contains(all, secretMark) || !strings.Contains(shown, `"auth_identity":"publisher"`) {
			t.Errorf("with %s, want the identity and no secret in:\n%s", method, all)
		}
	}
}
