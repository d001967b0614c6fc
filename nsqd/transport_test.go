package nsqd_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nsqio/go-nsq"

	"nsq/internal/certtest"
	"nsq/internal/daemon"
	"nsq/internal/nsqtest"
)

func tlsFlags(cert certtest.Cert, more ...string) []string {
	return append(more, "--tls-cert="+cert.CertFile, "--tls-key="+cert.KeyFile)
}

func TestPlainHTTPWhileTLSIsRequired(t *testing.T) {
	t.Parallel()
	ca := certtest.NewCA(t)
	cert := ca.Issue("nsqd")

	n := start(t, tlsFlags(cert, "--tls-required")...)
	want := fmt.Sprintf(`{"message": "TLS_REQUIRED", "https_port": %d}`, daemon.Port(n.HTTPSAddr()))
	for _, request := range []string{"GET /ping", "POST /pub?topic=t", "GET /nothing"} {
		if reply := n.Do(request, "m"); reply.Status != 403 || reply.Body != want {
			t.Errorf("%s: got %d %s", request, reply.Status, reply.Body)
		}
	}
	nsqtest.NewAPI(t, n.HTTPSAddr().String(), &tls.Config{RootCAs: ca.Pool}).Publish("t", "m")

	if body := start(t, tlsFlags(cert, "--tls-required", "--https-address=")...).Do("GET /ping", "").Body; !strings.HasSuffix(body, ": 0}") {
		t.Errorf("without HTTPS: %s", body)
	}
	start(t, tlsFlags(cert, "--tls-required=tcp-https")...).Publish("t", "m")
	if n := start(t, "--http-address="); n.HTTPAddr() != nil || n.HTTPSAddr() != nil {
		t.Errorf("listening on %v and %v", n.HTTPAddr(), n.HTTPSAddr())
	}
}

func TestClientCertificatesAndVersions(t *testing.T) {
	t.Parallel()
	ca := certtest.NewCA(t)
	known, stranger := []tls.Certificate{ca.Issue("known").TLS}, []tls.Certificate{certtest.NewCA(t).Issue("stranger").TLS}
	for _, c := range []struct {
		flag         string
		certificates []tls.Certificate
		maxVersion   uint16
		accepted     bool
	}{
		{"--tls-client-auth-policy=require", nil, 0, false},
		{"--tls-client-auth-policy=require", stranger, 0, true},
		{"--tls-client-auth-policy=require-verify", stranger, 0, false},
		{"--tls-client-auth-policy=require-verify", known, 0, true},
		{"--tls-min-version=", nil, tls.VersionTLS11, false},
		{"--tls-min-version=tls1.1", nil, tls.VersionTLS11, true},
		{"--tls-min-version=tls1.3", nil, tls.VersionTLS12, false},
	} {
		n := start(t, tlsFlags(ca.Issue("nsqd"), c.flag, "--tls-root-ca-file="+ca.File)...)
		cfg := nsq.NewConfig()
		cfg.TlsV1, cfg.TlsConfig = true, &tls.Config{RootCAs: ca.Pool, MinVersion: tls.VersionTLS10, MaxVersion: c.maxVersion}
		if c.certificates != nil {
			cfg.TlsConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &c.certificates[0], nil }
		}
		overTCP := nsqtest.NewProducer(t, n.tcp, cfg).Publish("t", []byte("m"))

		conn, overHTTPS := tls.Dial("tcp", n.HTTPSAddr().String(), cfg.TlsConfig)
		if overHTTPS == nil {
			fmt.Fprint(conn, "GET /ping HTTP/1.0\r\n\r\n")
			_, overHTTPS = conn.Read(make([]byte, 1))
			conn.Close()
		}
		if (overTCP == nil) != c.accepted || (overHTTPS == nil) != c.accepted {
			t.Errorf("%s, want accepted=%v: over TCP %v, over HTTPS %v", c.flag, c.accepted, overTCP, overHTTPS)
		}
	}
}

func TestUnixSockets(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	n := start(t, "--tcp-address="+filepath.Join(dir, "t"), "--http-address="+filepath.Join(dir, "h"))
	c := n.dial().Subscribe("t", "c", 1)
	n.Publish("t", "m")
	if m := c.Message(); m.Body != "m" {
		t.Errorf("got %+v", m)
	}
	if client := n.Channel("t", "c").List("clients")[0]; client["client_id"] != "" || client["hostname"] != "" {
		t.Errorf("got %v", client)
	}
	if info := n.Must("GET /info", ""); !strings.Contains(info, `"http_port":-1,"tcp_port":-1`) || n.Must("GET /config/broadcast_tcp_port", "") != "0" {
		t.Errorf("got %s", info)
	}
	n.stop()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestTopologyAwareConsumption(t *testing.T) {
	t.Parallel()
	n := start(t, "--enable-experiment=topology-aware-consumption", "--topology-region=r", "--topology-zone=z")
	subscribe := func(region, zone string) *nsqtest.Conn {
		body := fmt.Sprintf(`{"topology_region":%q,"topology_zone":%q}`, region, zone)
		return n.dial().Send("IDENTIFY").Body(body).OK().Subscribe("t", "c", 3).Sync()
	}
	global, regional, local := subscribe("far", "far"), subscribe("r", "near"), subscribe("r", "z")
	for _, taker := range []*nsqtest.Conn{local, local, local, regional, regional, regional, global} {
		n.Publish("t", "m")
		taker.Message()
	}
	if c := n.Channel("t", "c"); c.Int("zone_local_msg_count") != 3 || c.Int("region_local_msg_count") != 3 || c.Int("global_msg_count") != 1 {
		t.Errorf("got %v", c)
	}
}

func TestRenewedCertificateIsPickedUpUnasked(t *testing.T) {
	t.Parallel()
	ca := certtest.NewCA(t)
	cert, renewed := ca.Issue("first"), ca.Issue("second")
	n := start(t, tlsFlags(cert)...)
	if err := errors.Join(os.Rename(renewed.CertFile, cert.CertFile), os.Rename(renewed.KeyFile, cert.KeyFile)); err != nil {
		t.Fatal(err)
	}
	n.awaitLog("TLS: loaded the changed files")
	conn, err := tls.Dial("tcp", n.HTTPSAddr().String(), &tls.Config{RootCAs: ca.Pool})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if got := conn.ConnectionState().PeerCertificates[0].Subject.CommonName; got != "second" {
		t.Errorf("the certificate is the %s", got)
	}
}
