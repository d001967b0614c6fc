package nsqd_test

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/nsqio/go-nsq"

	"nsq/internal/certtest"
	"nsq/internal/nsqtest"
)

func TestClientStatsDescribeTLS(t *testing.T) {
	t.Parallel()
	ca := certtest.NewCA(t)
	for name, version := range map[string]uint16{"TLS1.2": tls.VersionTLS12, "TLS1.3": tls.VersionTLS13} {
		n := start(t, tlsFlags(ca.Issue("nsqd"))...)
		var suite string
		cfg := nsq.NewConfig()
		cfg.TlsV1, cfg.TlsConfig = true, &tls.Config{RootCAs: ca.Pool, MaxVersion: version, VerifyConnection: func(s tls.ConnectionState) error {
			suite = tls.CipherSuiteName(s.CipherSuite)
			return nil
		}}
		if err := nsqtest.NewProducer(t, n.tcp, cfg).Publish("t", []byte("m")); err != nil {
			t.Fatal(err)
		}
		matches(t, n.Must("GET /stats?format=json", ""), `‹s›"tls":true,"tls_cipher_suite":"`+suite+`","tls_version":"`+name+
			`","tls_negotiated_protocol":"","tls_negotiated_protocol_is_mutual":true,‹s›`)
	}
}

func TestClientStatsCountPublishesByTopic(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Create("other")
	n.dial().Send("MPUB b").Body(nsqtest.MPUB("1", "2")).OK().Send("PUB a").Body("m").OK().Send("DPUB b 1").Body("3").OK()
	for topic, want := range map[string]string{"": "[map[count:1 topic:a] map[count:3 topic:b]]", "b": "[map[count:3 topic:b]]", "other": "[]"} {
		var stats nsqtest.Figures
		n.Get("/stats?format=json&topic="+topic, &stats)
		if producers := stats.List("producers"); len(producers) != 1 || fmt.Sprint(producers[0].List("pub_counts")) != want {
			t.Errorf("topic=%s: got %v, want %s", topic, producers, want)
		}
	}
	if text := n.Must("GET /stats", ""); !strings.Contains(text, "msgs: 4        topics: a=1,b=3 connected") {
		t.Errorf("got\n%s", text)
	}
}

func TestClientStatsCountTimeouts(t *testing.T) {
	t.Parallel()
	n := start(t, "--msg-timeout=1ms")
	n.Create("t", "c")
	n.Must("PUT /channel/policy?topic=t&channel=c", `{"max_attempts":2}`)
	n.Publish("t", "m")
	n.dial().Subscribe("t", "c", 1)
	n.AwaitChannel("t", "c", "dead_count", 1)
	if client := n.Channel("t", "c").List("clients")[0]; client.Int("timeout_count") != 2 || client.Int("requeue_count") != 0 {
		t.Errorf("got %v", client)
	}
}

func TestClientStatsCutLongTexts(t *testing.T) {
	t.Parallel()
	n := start(t)
	long := strings.Repeat("x", 1024)
	n.dial().Send("IDENTIFY").Body(fmt.Sprintf(`{"user_agent":"%sy","hostname":"%sé"}`, long, long[1:])).OK().Subscribe("t", "c", 0)
	if got := n.Channel("t", "c").List("clients")[0]["user_agent"]; got != long {
		t.Errorf("got %v", got)
	}
	for _, format := range []string{"json", "text"} {
		if !utf8.ValidString(n.Must("GET /stats?format="+format, "")) {
			t.Errorf("half a character spoils the %s form", format)
		}
	}
}
