package auth

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"nsq/internal/certtest"
	"nsq/internal/httpapi"
	"nsq/internal/logging"
	"nsq/internal/proctest"
)

const (
	secret      = "hunter2 &\"é"
	allowOrders = `{"ttl":3600,"identity":"me","identity_url":"u","authorizations":[{"topic":"^orders$","channels":[".*"],"permissions":["publish"]}]}`
)

// newAuthority also holds every test to keeping the secret out of the log.
func newAuthority(t testing.TB, cfg Config) *Authority {
	t.Helper()
	var log proctest.Buffer
	cfg.Client = httpapi.NewClient(httpapi.ClientConfig{})
	if cfg.Method == "" {
		cfg.Method = "get"
	}
	a, err := New(cfg, logging.New(&log, logging.Text, "", logging.Debug).Logger)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cfg.Client.Close()
		if strings.Contains(log.String(), "hunter2") {
			t.Errorf("the secret was logged:\n%s", log.String())
		}
	})
	return a
}

// A fakeServer is an auth server that answers what it is told to.
type fakeServer struct {
	address string

	mu       sync.Mutex
	answer   string
	requests []string
}

func newFakeServer(t testing.TB, answer string) *fakeServer {
	s := &fakeServer{answer: answer}
	s.address = serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, fmt.Sprint(r.Method, " ", r.URL, " ", string(body)))
		io.WriteString(w, s.answer)
	})
	return s
}

func serve(t testing.TB, h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (s *fakeServer) setAnswer(answer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

func (s *fakeServer) asked() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func identityTable(name, secret, grants string) string {
	return fmt.Sprintf("[[identity]]\nname = %q\nsecret_sha256 = '%x'\n%s\n", name, sha256.Sum256([]byte(secret)), grants)
}

func grantTable(topic, channel, rest string) string {
	return fmt.Sprintf("[[identity.grant]]\ntopic = '%s'\nchannels = ['%s']\n%s\n", topic, channel, rest)
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if path == "" {
		path = filepath.Join(t.TempDir(), "auth.toml")
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func authorized(t testing.TB, a *Authority) *Session {
	t.Helper()
	s := a.NewSession()
	if _, err := s.Auth(t.Context(), Peer{}, secret); err != nil {
		t.Fatal(err)
	}
	return s
}

func bearerRequest(remote, authorization string) *http.Request {
	r := httptest.NewRequest("POST", "/", nil)
	r.RemoteAddr = remote
	r.Header.Set("Authorization", authorization)
	return r
}

func expect(t *testing.T, got, want error) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOffAllowsEverything(t *testing.T) {
	for _, a := range []*Authority{nil, newAuthority(t, Config{})} {
		s := a.NewSession()
		_, err := s.Auth(t.Context(), Peer{}, secret)
		expect(t, err, ErrDisabled)
		expect(t, s.CheckPublish(t.Context(), "t"), nil)
		expect(t, s.CheckSubscribe(t.Context(), "t", "c"), nil)
		expect(t, a.Allow(bearerRequest("", ""), Admin, "", ""), nil)
	}
}

func TestSessionStates(t *testing.T) {
	server := newFakeServer(t, `{"ttl":1,"authorizations":[]}`)
	s := newAuthority(t, Config{Servers: []string{server.address}}).NewSession()
	_, err := s.Auth(t.Context(), Peer{}, secret)
	expect(t, err, ErrNoGrants)
	expect(t, s.CheckPublish(t.Context(), "orders"), ErrNoSecret)
	expect(t, s.CheckSubscribe(t.Context(), "orders", "c"), ErrNoSecret)
	if id, ok := s.Identity(); ok {
		t.Errorf("identity %v before a successful AUTH", id)
	}

	server.setAnswer(allowOrders)
	id, err := s.Auth(t.Context(), Peer{}, secret)
	if kept, _ := s.Identity(); err != nil || id != (Identity{"me", "u", 1}) || kept != id {
		t.Errorf("got %v, %v, then %v", id, err, kept)
	}
	_, err = s.Auth(t.Context(), Peer{}, secret)
	expect(t, err, ErrAlreadySet)
	expect(t, s.CheckPublish(t.Context(), "orders"), nil)
	expect(t, s.CheckPublish(t.Context(), "orders2"), ErrUnauthorized)
	expect(t, s.CheckSubscribe(t.Context(), "orders", "c"), ErrUnauthorized)
}

func TestRequestForms(t *testing.T) {
	state := &tls.ConnectionState{}
	state.PeerCertificates = append(state.PeerCertificates, certtest.NewCA(t).Issue("billing").TLS.Leaf)
	for _, tc := range []struct {
		method, address string
		peer            Peer
		want            string
	}{
		{"get", "%s", NewPeer("127.0.0.1:9", nil), "GET /auth?common_name=&remote_ip=127.0.0.1&secret=s+1&tls=false "},
		{"get", "http://%s/check?env=a", NewPeer("[::1]:9", state), "GET /check?common_name=billing&env=a&remote_ip=%3A%3A1&secret=s+1&tls=true "},
		{"post", "%s", NewPeer("@", nil), `POST /auth {"common_name":[""],"remote_ip":[""],"secret":["s 1"],"tls":["false"]}`},
	} {
		server := newFakeServer(t, allowOrders)
		a := newAuthority(t, Config{Method: tc.method, Servers: []string{fmt.Sprintf(tc.address, server.address)}})
		if _, err := a.NewSession().Auth(t.Context(), tc.peer, "s 1"); err != nil || server.asked()[0] != tc.want {
			t.Errorf("got %q, %v; want %q", server.asked(), err, tc.want)
		}
	}
}

func TestInvalidAnswersFailOrFallOver(t *testing.T) {
	bad := []string{
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "no such secret: "+r.FormValue("secret"), http.StatusForbidden)
		}),
		serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		serve(t, func(w http.ResponseWriter, r *http.Request) { // an echo service
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprintf(conn, "GET %s HTTP/1.1\r\n\r\n", r.URL)
		}),
	}
	for _, answer := range []string{
		"not JSON",
		strings.Replace(allowOrders, "3600", "0", 1),
		strings.Replace(allowOrders, `"publish"`, `"write"`, 1),
		strings.Replace(allowOrders, "^orders$", "(", 1),
		strings.Replace(allowOrders, ".*", "*", 1),
	} {
		bad = append(bad, newFakeServer(t, answer).address)
	}
	_, err := newAuthority(t, Config{Servers: bad}).NewSession().Auth(t.Context(), Peer{}, secret)
	expect(t, err, ErrFailed)

	a := newAuthority(t, Config{Servers: append(bad, newFakeServer(t, allowOrders).address)})
	for range 10 {
		authorized(t, a)
	}
}

func TestMatching(t *testing.T) {
	r, err := parseAnswer([]byte(`{"ttl":9223372036854775807,"authorizations":[
		{"topic":"order","channels":["^bill","^audit$"],"permissions":["subscribe","publish"]},
		{"topic":"^logs$","channels":[".*"],"permissions":["publish"]},
		{"topic":"^none$","channels":[],"permissions":["publish"],"admin":true},
		{"topic":"^team","channels":[".*"],"admin":true}]}`))
	if err != nil || r.expired() {
		t.Fatalf("got %+v, %v", r, err)
	}
	for _, tc := range []struct {
		action         Action
		topic, channel string
		want           bool
	}{
		{Subscribe, "my-orders", "billing", true},
		{Subscribe, "orders", "audit", true},
		{Subscribe, "orders", "audit#ephemeral", false},
		{Publish, "orders", "", false},
		{Publish, "logs", "", true},
		{Subscribe, "logs", "billing", false},
		{Admin, "logs", "", false},
		{Publish, "none", "", false},
		{Admin, "none", "", false},
		{Admin, "team-a", "c", true},
		{Publish, "team-a", "", false},
		{Admin, "", "", false},
	} {
		if got := r.allow(tc.action, tc.topic, tc.channel); got != tc.want {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}

func TestAnswerIsKeptForItsTTL(t *testing.T) {
	server := newFakeServer(t, allowOrders)
	a := newAuthority(t, Config{Servers: []string{server.address}})
	s := authorized(t, a)
	overHTTP := func() error { return a.Allow(bearerRequest("127.0.0.1:1", "Bearer "+secret), Publish, "orders", "") }
	both := func(want error) {
		t.Helper()
		expect(t, s.CheckPublish(t.Context(), "orders"), want)
		expect(t, overHTTP(), want)
	}
	both(nil)
	server.setAnswer("broken")
	both(nil)

	s.rights.Load().expires = time.Now()
	for _, r := range a.bearers.answers {
		r.expires = time.Now()
	}
	both(ErrFailed)
	server.setAnswer(strings.Replace(allowOrders, "orders", "other", 1))
	both(ErrUnauthorized)
	if got := len(server.asked()); got != 6 {
		t.Errorf("the server was asked %d times, want 6", got)
	}
}

func TestFileIsAskedFirstAndReloads(t *testing.T) {
	server := newFakeServer(t, allowOrders)
	publish := func(topic string) string {
		return identityTable("app", secret, grantTable(topic, ".*", "permissions = ['publish']"))
	}
	path := writeFile(t, "", publish("^a$"))
	a := newAuthority(t, Config{File: path, Servers: []string{server.address}})
	s := authorized(t, a)
	after := func(content string, valid bool, allowed string) {
		t.Helper()
		writeFile(t, path, content)
		if err := a.Reload(); (err == nil) != valid {
			t.Errorf("Reload: %v", err)
		}
		for _, topic := range []string{"a", "b", "orders"} {
			want := ErrUnauthorized
			if topic == allowed {
				want = nil
			}
			expect(t, s.CheckPublish(t.Context(), topic), want)
			expect(t, a.Allow(bearerRequest("", "Bearer "+secret), Publish, topic, ""), want)
		}
	}
	after(publish("^a$"), true, "a")
	after(publish("("), false, "a")
	after("\ufeff"+strings.ReplaceAll(publish("^b$"), "\n", "\r\n"), true, "b")
	if got := server.asked(); len(got) != 0 {
		t.Errorf("the server was asked: %q", got)
	}
	after("", true, "orders")
	after("", true, "orders")
	if got := server.asked(); len(got) != 2 {
		t.Errorf("the server was asked %q, want once for TCP and once for HTTP", got)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	with := func(grant string) string { return identityTable("app", secret, grant) }
	for content, want := range map[string]string{
		"[[identities]]": "the nearest is identity",
		"[[identity]]\nname = 'a'\nsecret = 'hunter2'":          "unknown key identity.secret",
		"[[identity]]\nname = 'a'\nsecret_sha256 = 'hunter2'":   `identity 1 ("a"): secret_sha256: want`,
		"[[identity]]\nname = 'a'\nsecret_sha256 = hunter2":     "line 3",
		identityTable("", secret, ""):                           "name: missing",
		with("") + identityTable("twin", secret, ""):            `identity 2 ("twin"): secret_sha256: the same as that of "app"`,
		with(grantTable("(", ".*", "admin = true")):             "grant 1: topic: error parsing regexp",
		with(grantTable("a", "*", "admin = true")):              "grant 1: channels: error parsing regexp",
		with(grantTable("", ".*", "admin = true")):              "topic: missing",
		with("[[identity.grant]]\ntopic = 'a'\nadmin = true"):   "channels: missing",
		with(grantTable("a", ".*", "")):                         "permissions: missing",
		with(grantTable("a", ".*", "permissions = ['admin']")):  `permissions: "admin" is neither`,
		with(grantTable("a", ".*", "permission = ['publish']")): "the nearest is identity.grant.permissions",
		with(grantTable("a", ".*", "admin = 'yes'")):            "identity.grant.admin",
	} {
		_, err := New(Config{Method: "get", File: writeFile(t, "", content)}, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v, want %q and no secret", content, err, want)
		}
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for want, cfg := range map[string]Config{
		"must be post or get":      {Method: "GET"},
		"number 2 is neither":      {Method: "get", Servers: []string{"a:1", "ftp://me:hunter2@a"}},
		"failed to load auth file": {Method: "get", File: filepath.Join(t.TempDir(), "missing")},
	} {
		if _, err := New(cfg, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAllow(t *testing.T) {
	a := newAuthority(t, Config{
		File:    writeFile(t, "", identityTable("ops", secret, grantTable(".*", ".*", "admin = true"))+identityTable("idle", "idle", "")),
		Trusted: []netip.Prefix{netip.MustParsePrefix("127.0.1.0/24")},
	})
	for _, tc := range []struct {
		remote, header string
		want           error
	}{
		{"127.0.0.1:1", "", ErrNoSecret},
		{"127.0.0.1:1", "Bearer ", ErrNoSecret},
		{"127.0.0.1:1", "Basic " + secret, ErrNoSecret},
		{"127.0.0.1:1", "Bearer hunter2", ErrFailed},
		{"127.0.0.1:1", "Bearer idle", ErrUnauthorized},
		{"127.0.0.1:1", "bearer  " + secret, nil},
		{"127.0.1.9:1", "", nil},
		{"[::ffff:127.0.1.9]:1", "", nil},
		{"@", "", ErrNoSecret},
	} {
		if got := a.Allow(bearerRequest(tc.remote, tc.header), Admin, "", ""); got != tc.want {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}

func TestAnswerIsNotSharedBetweenPeers(t *testing.T) {
	server := newFakeServer(t, allowOrders)
	a := newAuthority(t, Config{Servers: []string{server.address}})
	from := func(remote string) error {
		return a.Allow(bearerRequest(remote, "Bearer "+secret), Publish, "orders", "")
	}
	expect(t, from("127.0.0.1:1"), nil)
	server.setAnswer("no")
	expect(t, from("127.0.0.1:2"), nil)
	expect(t, from("127.0.0.2:1"), ErrFailed)
}

func TestMemoryIsBounded(t *testing.T) {
	a := newAuthority(t, Config{File: writeFile(t, "", identityTable("app", secret, grantTable(".*", ".*", "permissions = ['publish']")))})
	s := authorized(t, a)
	for i := range 2 * maxBearers {
		expect(t, s.CheckPublish(t.Context(), fmt.Sprint(i)), nil)
		a.bearers.put(bearer{peer: Peer{IP: fmt.Sprint(i)}}, &rights{})
	}
	if len(s.publishable) > maxRememberedTopics || len(a.bearers.answers) > maxBearers {
		t.Errorf("%d topics and %d answers are kept", len(s.publishable), len(a.bearers.answers))
	}
}

func TestRepeatedPublishAllocatesNothing(t *testing.T) {
	s := authorized(t, newAuthority(t, Config{Servers: []string{newFakeServer(t, allowOrders).address}}))
	ctx, topic := t.Context(), []byte("orders")
	if allocs := testing.AllocsPerRun(1000, func() { expect(t, s.CheckPublish(ctx, string(topic)), nil) }); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func BenchmarkCheckPublish(b *testing.B) {
	s := authorized(b, newAuthority(b, Config{Servers: []string{newFakeServer(b, allowOrders).address}}))
	for ctx := b.Context(); b.Loop(); {
		s.CheckPublish(ctx, "orders")
	}
}
