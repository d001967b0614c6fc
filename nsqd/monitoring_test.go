package nsqd_test

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"nsq/internal/certtest"
	"nsq/internal/proctest"
)

func TestMetrics(t *testing.T) {
	t.Parallel()
	expiry := time.Now().Add(time.Hour).Truncate(time.Second)
	n := busyNode(t, tlsFlags(certtest.NewCA(t).IssueUntil("nsqd", expiry), "--e2e-processing-latency-percentile=0.5,0.5")...)
	text := n.With("Accept", "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited").Must("GET /metrics", "")

	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v %v", err, problems)
	}
	const channel = `{topic="t",channel="c"} `
	for _, line := range []string{
		"nsq_healthy 1\n",
		"nsq_draining 0\n",
		"nsq_connections 2\n",
		"nsq_sync_duration_seconds_count ",
		fmt.Sprintf("nsq_certificate_expiry_timestamp_seconds %g\n", float64(expiry.Unix())),
		`nsq_topic_paused{topic="u"} 1` + "\n",
		`nsq_topic_depth{topic="t"} 0` + "\n",
		`nsq_topic_messages_total{topic="t"} 5` + "\n",
		`nsq_topic_message_bytes_total{topic="t"} 20` + "\n",
		"nsq_channel_depth" + channel + "2\n",
		"nsq_channel_backend_depth" + channel + "1\n",
		"nsq_channel_in_flight" + channel + "1\n",
		"nsq_channel_deferred" + channel + "1\n",
		"nsq_channel_dead" + channel + "0\n",
		"nsq_channel_clients" + channel + "1\n",
		"nsq_channel_messages_total" + channel + "5\n",
		"nsq_channel_finished_total" + channel + "1\n",
		"nsq_channel_requeued_total" + channel + "1\n",
		"nsq_channel_global_deliveries_total" + channel + "3\n",
		`nsq_channel_e2e_processing_latency_seconds{topic="t",channel="c",percentile="0.5"} `,
	} {
		if !strings.Contains(text, "\n"+line) {
			t.Errorf("missing %q", line)
		}
	}
	if strings.Contains(n.log.String(), "metrics are incomplete") || strings.Count(text, `percentile="0.5"`) != 2 {
		t.Error("the scrape had errors, or repeats a series")
	}

	manual, err := os.ReadFile("../docs/operating.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`# TYPE (nsq_\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(string(manual), "`"+name[1]+"`") {
			t.Errorf("the manual lacks %s", name[1])
		}
	}
}

func statsdServer(t *testing.T) net.PacketConn {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	server.SetReadDeadline(time.Now().Add(proctest.Patience))
	return server
}

func TestStatsd(t *testing.T) {
	t.Parallel()
	server := statsdServer(t)
	n := start(t, "--statsd-address="+server.LocalAddr().String(), "--statsd-interval=50ms", "--statsd-udp-packet-size=200",
		"--statsd-exclude-ephemeral", "--broadcast-http-port=80")
	n.Create("t", "c", "e#ephemeral")
	n.Publish("t", "a", "b")

	packet := make([]byte, 1000)
	for _, want := range []string{"topic.t.channel.c.depth:2|g", "topic.t.message_count:0|c", "mem.gc_runs:"} {
		for got := ""; !strings.Contains(got, "nsq.127_0_0_1_80."+want); {
			size, _, err := server.ReadFrom(packet)
			got = string(packet[:size])
			if err != nil || size > 200 || !strings.HasSuffix(got, "\n") || strings.Contains(got, "ephemeral") {
				t.Fatalf("waiting for %s: got %q, %v", want, got, err)
			}
		}
	}
}

func TestStatsdWithoutMemoryFigures(t *testing.T) {
	t.Parallel()
	server := statsdServer(t)
	start(t, "--statsd-address="+server.LocalAddr().String(), "--statsd-interval=10ms", "--statsd-udp-packet-size=1000",
		"--statsd-prefix=", "--statsd-mem-stats=false").Create("t")
	packet := make([]byte, 1000)
	size, _, err := server.ReadFrom(packet)
	want := "topic.t.message_count:0|c\ntopic.t.message_bytes:0|c\ntopic.t.depth:0|g\ntopic.t.backend_depth:0|g\n"
	if got := string(packet[:size]); got != want {
		t.Errorf("got %q, %v", got, err)
	}
}
