package nsqd_test

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"nsq/internal/certtest"
	"nsq/internal/config"
	"nsq/internal/config/configtest"
	"nsq/internal/nsqtest"
	"nsq/nsqd"
)

func TestManualListsEveryFlag(t *testing.T) {
	t.Parallel()
	configtest.CheckFlagTable(t, "../docs/nsqd.md", nsqd.NewOptions())
}

func TestExampleConfigHasEveryKey(t *testing.T) {
	t.Parallel()
	opts := nsqd.NewOptions()
	configtest.CheckExample(t, "../contrib/nsqd.cfg.example", opts)
	var got, want strings.Builder
	config.Print(&got, opts)
	config.Print(&want, nsqd.NewOptions())
	if got.String() != want.String() {
		t.Errorf("the example gives\n%s\nbut the defaults are\n%s", &got, &want)
	}
}

func TestBadOptionsStopTheStart(t *testing.T) {
	t.Parallel()
	missing, text := filepath.Join(t.TempDir(), "missing"), nsqtest.WriteFile(t, "text")
	cert := certtest.NewCA(t).Issue("nsqd")
	for flags, want := range map[string]string{
		"--data-path=" + missing:                                    "failed to lock data-path: ",
		"--data-path=" + text:                                       "failed to lock data-path: ",
		"--max-deflate-level=0":                                     "--max-deflate-level must be [1,9]",
		"--node-id=1024":                                            "--node-id must be [0,1024)",
		"--tls-cert=" + cert.CertFile:                               "failed to build TLS config - ",
		"--tls-cert=" + text + " --tls-key=" + text:                 "failed to build TLS config - ",
		"--tls-required":                                            "cannot require TLS client connections without TLS key and cert",
		"--tls-client-auth-policy=require":                          "cannot require TLS client connections without TLS key and cert",
		"--tls-root-ca-file=" + missing:                             "failed to build client TLS config - ",
		"--auth-http-request-method=GET":                            "--auth-http-request-method must be post or get",
		"--e2e-processing-latency-percentile=99":                    "invalid E2E processing latency percentile: 99",
		"--e2e-processing-latency-percentile=NaN":                   "invalid E2E processing latency percentile: NaN",
		"--mem-queue-size=-1":                                       "--mem-queue-size must be 0 or more, not -1",
		"--sync-timeout=0":                                          "--sync-timeout must be above 0, not 0s",
		"--broadcast-tcp-port=65536":                                "--broadcast-tcp-port must be [0,65535], not 65536",
		"--tcp-address=127.0.0.1:99999":                             "listen (127.0.0.1:99999) failed - ",
		"--http-address=127.0.0.1:99999":                            "listen (127.0.0.1:99999) failed - ",
		"--https-address=4152 --tls-cert=" + cert.CertFile:          "listen (4152) failed - ",
		"--tcp-address=":                                            "--tcp-address must not be empty",
		"--statsd-address=statsd":                                   `--statsd-address "statsd" is not host:port`,
		"--lookupd-tcp-address=lookupd":                             "--lookupd-tcp-address: ",
		"--http-trusted-origin=ops.example":                         "--http-trusted-origin: ",
		"--auth-http-trusted-cidr=10.0.0.1":                         `--auth-http-trusted-cidr "10.0.0.1" is not a network`,
		"--auth-file=" + missing:                                    "failed to load auth file ",
		"--config=" + nsqtest.WriteFile(t, "[[policy]]\nttl = '1'"): "[[policy]] number 1: ttl ",
	} {
		opts := options(t, strings.Fields(flags)...)
		_, err := nsqd.New(opts)
		for _, err := range []error{err, opts.Check()} {
			if err == nil || !strings.HasPrefix(err.Error(), "failed to instantiate nsqd - "+want) {
				t.Errorf("%s: got %v, want %s", flags, err, want)
			}
		}
	}
}

func TestFailedStartLetsGoOfTheLockAndThePorts(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	dir := t.TempDir()
	flags := []string{"--data-path=" + dir, "--tcp-address=" + filepath.Join(dir, "s")}
	_, err = nsqd.New(options(t, append(flags, "--http-address="+taken.Addr().String())...))
	if err == nil || !strings.Contains(err.Error(), "listen ("+taken.Addr().String()+") failed - ") {
		t.Errorf("got %v", err)
	}
	start(t, flags...).dial().Send("PUB t").Body("m").OK()
}

func TestTLSValues(t *testing.T) {
	t.Parallel()
	for toml, want := range map[string]string{
		"tls_required = true":        "true tls1.2",
		"tls_required = 0":           "false tls1.2",
		`tls_required = "tcp-https"`: "tcp-https tls1.2",
		`tls_min_version = "TLS1.0"`: "false tls1.0",
		`tls_min_version = "tls1.3"`: "false tls1.3",
		`tls_min_version = ""`:       "false tls1.2",
		`tls_min_version = "ssl3.0"`: "failed parsing tls_min_version ssl3.0",
		`tls_required = "yes"`:       "failed parsing tls_required yes",
	} {
		opts := nsqd.NewOptions()
		_, err := config.Load(opts, []string{"--config", nsqtest.WriteFile(t, toml)})
		got := opts.TLSRequired.String() + " " + opts.TLSMinVersion.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", toml, got, want)
		}
	}
}
