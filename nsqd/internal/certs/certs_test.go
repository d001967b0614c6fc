package certs

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/certtest"
	"nsq/internal/logging"
	"nsq/internal/proctest"
)

func load(t *testing.T, cert certtest.Cert, cfg Config) (*Store, *proctest.Buffer) {
	t.Helper()
	log := new(proctest.Buffer)
	cfg.CertFile, cfg.KeyFile = cert.CertFile, cert.KeyFile
	s, err := Load(cfg, logging.New(log, logging.Text, "", logging.Info).Logger)
	if err != nil {
		t.Fatal(err)
	}
	return s, log
}

// watch runs s.Watch for the rest of the test.
func watch(t *testing.T, s *Store) {
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	go s.Watch(ctx)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// handshake returns the name in the server's certificate, or "" if it refuses.
func handshake(s *Store, cfg *tls.Config) string {
	near, far := net.Pipe()
	defer far.Close()
	cfg.ServerName = "localhost"
	client := tls.Client(near, cfg)
	name := make(chan string, 1)
	go func() {
		defer near.Close()
		if client.Handshake() == nil {
			name <- client.ConnectionState().PeerCertificates[0].Subject.CommonName
		}
		close(name)
		io.Copy(io.Discard, near)
	}()
	far.SetDeadline(time.Now().Add(time.Second)) // a pipe has no room for an alert to a client that is writing
	if tls.Server(far, s.ServerConfig()).Handshake() != nil {
		return ""
	}
	return <-name
}

func replace(t *testing.T, path, prefix, from string) {
	t.Helper()
	data, err := os.ReadFile(from)
	if err == nil {
		err = os.WriteFile(path, []byte(prefix+strings.ReplaceAll(string(data), "\n", "\r\n")), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhoIsLetIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ca := certtest.NewCA(t)
		server := ca.Issue("nsqd")
		certs := map[string]tls.Certificate{"none": {}, "ours": ca.Issue("a").TLS, "foreign": certtest.NewCA(t).Issue("b").TLS}
		for policy, admitted := range map[string]string{
			"":               "none ours foreign",
			"requier":        "none ours foreign",
			"require":        "ours foreign",
			"require-verify": "ours",
		} {
			s, log := load(t, server, Config{ClientAuthPolicy: policy, RootCAFile: ca.File})
			for kind, cert := range certs {
				present := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert, nil }
				if got := handshake(s, &tls.Config{RootCAs: ca.Pool, GetClientCertificate: present}) != ""; got != strings.Contains(admitted, kind) {
					t.Errorf("policy %q, certificate %s: admitted is %t", policy, kind, got)
				}
			}
			if warned := log.String() != ""; warned != (policy == "requier") {
				t.Errorf("policy %q logged %q", policy, log)
			}
		}

		for min, want := range map[uint16]string{tls.VersionTLS12: "nsqd", tls.VersionTLS13: ""} {
			s, _ := load(t, server, Config{MinVersion: min})
			if got := handshake(s, &tls.Config{RootCAs: ca.Pool, MaxVersion: tls.VersionTLS12}); got != want {
				t.Errorf("TLS 1.2 with at least %s: got %q", tls.VersionName(min), got)
			}
		}
	})
}

func TestRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ca := certtest.NewCA(t)
		files, second, third := ca.Issue("first"), ca.IssueUntil("second", time.Now().AddDate(0, 3, 0)), ca.Issue("third")
		s, log := load(t, files, Config{})
		expect := func(want string) {
			t.Helper()
			if got := handshake(s, &tls.Config{RootCAs: ca.Pool}); got != want {
				t.Errorf("serving %q, want %q", got, want)
			}
		}

		replace(t, files.CertFile, "", second.CertFile)
		if s.Reload() == nil {
			t.Error("a certificate was loaded with another's key")
		}
		expect("first")
		replace(t, files.KeyFile, "", second.KeyFile)
		if err := s.Reload(); err != nil || !s.NotAfter().Equal(second.TLS.Leaf.NotAfter) {
			t.Errorf("Reload: %v; expires %v", err, s.NotAfter())
		}
		expect("second")

		watch(t, s)
		replace(t, files.CertFile, "\ufeff", third.CertFile)
		pass(time.Minute)
		expect("second")
		if got := strings.Count(log.String(), "keeping the old ones"); got != 1 {
			t.Errorf("warned %d times:\n%s", got, log)
		}
		replace(t, files.KeyFile, "\ufeff", third.KeyFile)
		pass(pollInterval)
		expect("third")
	})
}

func TestExpiryWarnings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, log := load(t, certtest.NewCA(t).IssueUntil("nsqd", time.Now().Add(maxNotice+time.Hour)), Config{})
		for _, step := range []struct {
			wait          time.Duration
			soon, expired int
		}{
			{0, 0, 0},
			{2 * time.Hour, 1, 0},
			{time.Hour, 1, 0},
			{maxNotice - 3*time.Hour, 2, 0},
			{2 * time.Hour, 2, 1},
			{time.Hour, 2, 1},
			{warningInterval, 2, 2},
		} {
			time.Sleep(step.wait)
			s.poll()
			if strings.Count(log.String(), "expires soon") != step.soon || strings.Count(log.String(), "has expired") != step.expired {
				t.Fatalf("after %+v:\n%s", step, log)
			}
		}
	})
}

func TestExpiredCertificateLoads(t *testing.T) {
	if _, log := load(t, certtest.NewCA(t).IssueUntil("nsqd", time.Now().Add(-time.Hour)), Config{}); !strings.Contains(log.String(), "WARNING: TLS: certificate has expired") {
		t.Errorf("logged %q", log)
	}
}

func TestBadFlags(t *testing.T) {
	ca := certtest.NewCA(t)
	cert := ca.Issue("nsqd")
	missing := filepath.Join(t.TempDir(), "missing.pem")
	for want, cfg := range map[string]Config{
		"must be given together":   {CertFile: cert.CertFile},
		"missing.pem":              {CertFile: cert.CertFile, KeyFile: missing},
		"does not match":           {CertFile: ca.File, KeyFile: cert.KeyFile},
		"holds no PEM certificate": {CertFile: cert.CertFile, KeyFile: cert.KeyFile, RootCAFile: cert.KeyFile},
	} {
		if _, err := Load(cfg, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if s, err := Load(Config{RootCAFile: ca.File}, nil); s != nil || err != nil {
		t.Errorf("without a certificate: %v, %v", s, err)
	}

	if _, err := ClientConfig(Config{RootCAFile: missing}); err == nil {
		t.Error("ClientConfig accepted a missing file")
	}
	if got, err := ClientConfig(Config{RootCAFile: ca.File}); err != nil || !got.RootCAs.Equal(ca.Pool) {
		t.Errorf("ClientConfig: %v, %v", got, err)
	}
}
