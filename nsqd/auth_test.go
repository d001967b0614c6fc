package nsqd_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/nsqio/go-nsq"

	"nsq/internal/certtest"
	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
	"nsq/internal/protocol"
)

func TestAuthServerOverHTTPSLearnsOfTheClientsCertificate(t *testing.T) {
	t.Parallel()
	ca := certtest.NewCA(t)
	var queries proctest.Buffer
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&queries, r.URL.RawQuery)
		fmt.Fprint(w, `{"ttl":3600,"identity":"me","authorizations":[{"topic":".*","channels":[".*"],"permissions":["publish"]}]}`)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue("auth").TLS}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	n := start(t, tlsFlags(ca.Issue("nsqd"), "--auth-http-address="+server.URL, "--tls-root-ca-file="+ca.File, "--tls-client-auth-policy=require-verify")...)
	cfg := nsq.NewConfig()
	cfg.AuthSecret, cfg.TlsV1 = "tcp", true
	cfg.TlsConfig = &tls.Config{RootCAs: ca.Pool, Certificates: []tls.Certificate{ca.Issue("billing").TLS}}
	if err := nsqtest.NewProducer(t, n.tcp, cfg).Publish("t", []byte("m")); err != nil {
		t.Fatal(err)
	}
	nsqtest.NewAPI(t, n.HTTPSAddr().String(), cfg.TlsConfig).As("https").Publish("t", "m")

	stranger := start(t, "--auth-http-address="+server.URL, "--tls-root-ca-file="+certtest.NewCA(t).File)
	stranger.dial().Send("AUTH").Body("never sent").Expect(protocol.FrameError, "E_AUTH_FAILED AUTH failed")

	want := "common_name=billing&remote_ip=127.0.0.1&secret=tcp&tls=true\ncommon_name=billing&remote_ip=127.0.0.1&secret=https&tls=true\n"
	if got := queries.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestMuteAuthServerTimesOut(t *testing.T) {
	t.Parallel()
	n := start(t, "--auth-http-address="+nsqtest.MuteServer(t), "--http-client-request-timeout=20ms")
	n.dial().Send("AUTH").Body("s3").Expect(protocol.FrameError, "E_AUTH_FAILED AUTH failed").Closed()
	checkRows(t, n.As("s3").Do, []row{{"POST /pub?topic=t", "m", 401, "AUTH_REQUIRED"}})
}
