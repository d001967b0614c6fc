package e2e

import (
	"crypto/tls"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"nsq/internal/certtest"
	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
	"nsq/internal/protocol"
)

func TestNSQDExitCodes(t *testing.T) {
	t.Parallel()
	const fatal = `(?m)^\[nsqd\] \d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d{6} FATAL: `
	busy := t.TempDir()
	nsqdStart(t, "--data-path="+busy)
	damaged, unwritable := t.TempDir(), t.TempDir()
	nsqtest.Rewrite(t, filepath.Join(damaged, "nsqd.dat"), `{"topics":`)
	if err := os.Mkdir(filepath.Join(unwritable, "nsqd.dat.tmp"), 0o700); err != nil { // a mode would not stop root
		t.Fatal(err)
	}
	for _, c := range []struct {
		file, flags    string
		code           int
		stdout, stderr string
	}{
		{flags: "--version", stdout: `^nsqd v1\.3\.0\+\S+ \(built w/go.+\)\n$`, stderr: "^$"},
		{flags: "--help", stdout: "^$", stderr: "^Usage: nsqd"},
		{flags: "--snappy false", code: 2, stderr: `^unexpected argument "false"`},
		{flags: "--worker-id=5", code: 2, stderr: "^invalid"},
		{flags: "--sigterm=ignore", code: 2, stderr: "want stop or drain"},
		{flags: "--e2e-processing-latency-percentile=p99", code: 1, stderr: fatal + "failed parsing"},
		{file: "tls_requried = true", code: 1, stderr: fatal + "failed to load config file .*the nearest is tls_required"},
		{file: "[[policy]]\nmax_dept = 1", code: 1, stderr: fatal + "failed to load config file .*the nearest is policy.max_depth"},
		{file: "[[policy]]\nttl = 60", code: 1, stderr: fatal + `failed to load config file .*policy\.ttl`},
		{flags: "--log-prefix=other --node-id=-1", code: 1, stderr: fatal + `failed to instantiate nsqd - --node-id must be \[0,1024\)`},
		{flags: "--check-config --node-id=-1", code: 1, stdout: "^$", stderr: fatal + "failed to instantiate nsqd - --node-id"},
		{flags: "--check-config --enable-experiment=topology", stderr: "WARNING: .*unknown experiment"},
		{flags: "--data-path=" + busy, code: 1, stderr: fatal + "failed to instantiate nsqd - failed to lock data-path: .* in use"},
		{flags: "--data-path=" + damaged, code: 1, stderr: fatal + "failed to load metadata - .*nsqd.dat is damaged"},
		{flags: "--data-path=" + unwritable, code: 1, stderr: fatal + "failed to persist metadata - data path is not writable"},
		{flags: "--export --data-path=" + busy, code: 1, stderr: fatal + "failed to export - failed to lock data-path"},
		{
			file:   "\uFEFFmax_req_timeout = '2h'\r\n[[policy]] # all\r\nchannel = ''\r\nmax_attempts = 5\r\n",
			flags:  "--check-config --e2e-processing-latency-percentile=0.5,1 --data-path=" + busy,
			stdout: `(?s)max_defer_timeout = "2h0m0s"\n.*percentiles = \[1.0, 0.5\]\n.*\[\[policy\]\].*max_attempts = 5\n$`,
			stderr: "^$",
		},
		{
			file:   "max_defer_timeout = 0\ne2e_processing_latency_percentiles = [0.5, 1]",
			flags:  "--check-config",
			stdout: `(?s)max_defer_timeout = "0s"\n.*percentiles = \[0.5, 1.0\]`,
		},
	} {
		p := proctest.Start(t, "nsqd", nsqdArgs(t, append([]string{"--config", nsqtest.WriteFile(t, c.file)}, strings.Fields(c.flags)...)...)...)
		if code := p.Wait(); code != c.code || !regexp.MustCompile(c.stdout).MatchString(p.Stdout()) || !regexp.MustCompile(c.stderr).MatchString(p.Log()) {
			t.Errorf("%+v: exit %d, stdout %q, stderr %q", c, code, p.Stdout(), p.Log())
		}
	}
}

func TestNSQDLogsItsVersionAndUsesItsNodeID(t *testing.T) {
	t.Parallel()
	n := nsqdStart(t, "--node-id=777")
	n.WaitLog(`INFO: nsqd v1\.3\.0\+\S+ \(built w/go.+\)\n`)
	n.WaitLog(`INFO: ID: 777\n`)
	n.Publish("t", "m")
	m := nsqtest.Dial(t, n.tcp).Subscribe("t", "c", 1).Message()
	if id, err := strconv.ParseUint(m.ID, 16, 64); err != nil || id>>12%1024 != 777 {
		t.Errorf("the ID is %s", m.ID)
	}
}

func TestNSQDStopsWhateverPeersDo(t *testing.T) {
	t.Parallel()
	cert := certtest.NewCA(t).Issue("nsqd")
	mute := nsqtest.MuteServer(t)
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		n := nsqdStart(t, "--log-format=json", "--tls-cert="+cert.CertFile, "--tls-key="+cert.KeyFile,
			"--lookupd-tcp-address="+mute, "--auth-http-address="+mute, "--http-client-request-timeout=1h", "--auth-http-trusted-cidr=127.0.0.1/32",
			"--auth-file="+nsqtest.WriteFile(t, nsqtest.Identity("reader", "secret", ".*", `permissions = ["subscribe"]`)))
		large := strings.Repeat("x", 1<<20)
		for range 16 {
			n.Publish("t", large)
		}
		deaf := nsqtest.Dial(t, n.tcp).Send("AUTH").Body("secret")
		deaf.Frame()
		deaf.Subscribe("t", "c", 100).Message()
		nsqtest.Dial(t, n.tcp).Send("AUTH").Body("for the server that never answers")
		nsqtest.Dial(t, n.tcp).Send("IDENTIFY").Body(`{"feature_negotiation":true,"tls_v1":true}`).Frame()
		nsqtest.Dial(t, n.tcp).Send("PUB t").Raw(nsqtest.Int32(10))
		nsqtest.Connect(t, n.tcp)
		nsqtest.Connect(t, n.Addr("HTTPS"))
		nsqtest.Connect(t, n.Addr("HTTP")).Raw("POST /pub?topic=t HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\nhalf")
		nsqtest.Connect(t, n.Addr("HTTP")).Raw("GET /debug/pprof/profile?seconds=200 HTTP/1.1\r\nHost: h\r\n\r\n")
		n.Must("GET /ping", "")

		n.Signal(signal)
		n.wantCleanExit()
		for line := range strings.Lines(n.Log()) {
			if !json.Valid([]byte(line)) {
				t.Errorf("not JSON: %s", line)
			}
		}
		n.restart().AwaitChannel("t", "c", "depth", 16)
	}
}

func TestNSQDReplacesAStaleSocket(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	n := nsqdStart(t, "--tcp-address="+filepath.Join(dir, "t"), "--http-address="+filepath.Join(dir, "h"))
	n.Publish("t", "m")
	n.Kill()
	if m := nsqtest.Dial(t, n.restart().tcp).Subscribe("t", "c", 1).Message(); m.Body != "m" {
		t.Errorf("got %+v", m)
	}
}

func TestNSQDReload(t *testing.T) {
	t.Parallel()
	const admin = `admin = true`
	ca := certtest.NewCA(t)
	cert, renewed := ca.Issue("first"), ca.Issue("second")
	authFile := nsqtest.WriteFile(t, nsqtest.Identity("ops", "first", ".*", admin))
	configFile := nsqtest.WriteFile(t, "[[policy]]\nmax_depth = 1")
	n := nsqdStart(t, "--config="+configFile, "--auth-file="+authFile, "--tls-cert="+cert.CertFile, "--tls-key="+cert.KeyFile)
	n.As("first").Create("t")

	inForce := func(name, depth string) {
		t.Helper()
		conn, err := tls.Dial("tcp", n.Addr("HTTPS"), &tls.Config{RootCAs: ca.Pool})
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if got := conn.ConnectionState().PeerCertificates[0].Subject.CommonName; got != name {
			t.Errorf("certificate %s, want %s", got, name)
		}
		if got := n.As(name).Must("GET /topic/policy?topic=t", ""); !strings.Contains(got, `"max_depth":`+depth) {
			t.Errorf("policy %s, want a depth of %s", got, depth)
		}
	}

	nsqtest.Rewrite(t, cert.KeyFile, "half written")
	nsqtest.Rewrite(t, authFile, nsqtest.Identity("ops", "second", "(", admin))
	nsqtest.Rewrite(t, configFile, "[[policy]]\nmax_depth = -2")
	n.Signal(syscall.SIGHUP)
	n.WaitLog(`RELOAD: refused.*certificates.*PEM`)
	n.WaitLog(`RELOAD: refused.*auth file.*topic: error parsing regexp`)
	n.WaitLog(`RELOAD: refused.*policies.*max_depth is -2`)
	inForce("first", "1")

	if err := os.Rename(renewed.CertFile, cert.CertFile); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(renewed.KeyFile, cert.KeyFile); err != nil {
		t.Fatal(err)
	}
	nsqtest.Rewrite(t, authFile, nsqtest.Identity("ops", "second", ".*", admin))
	nsqtest.Rewrite(t, configFile, "[[policy]]\nmax_depth = 2")
	n.Signal(syscall.SIGHUP)
	n.WaitLog("RELOAD: loaded policies")
	inForce("second", "2")
	nsqtest.Dial(t, n.tcp).Send("AUTH").Body("first").Expect(protocol.FrameError, "E_AUTH_FAILED AUTH failed")
}
