package e2e

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nsqio/go-nsq"

	"nsq/internal/certtest"
	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
)

func nsqdLookupd(t *testing.T) (*proctest.Process, nsqtest.API) {
	t.Helper()
	p := proctest.Start(t, "nsqlookupd", "--tcp-address=127.0.0.1:0", "--http-address=127.0.0.1:0", "--broadcast-address=127.0.0.1")
	return p, nsqtest.NewAPI(t, p.Addr("HTTP"), nil)
}

func nsqdAwaitProducers(t *testing.T, lookupd nsqtest.API, topic string, want int) {
	t.Helper()
	proctest.Eventually(t, fmt.Sprintf("%d nodes to hold %s", want, topic), func() bool {
		return strings.Count(lookupd.Do("GET /lookup?topic="+topic, "").Body, `"tcp_port"`) == want
	})
}

func TestNSQDAnnounces(t *testing.T) {
	t.Parallel()
	first, firstAPI := nsqdLookupd(t)
	second, secondAPI := nsqdLookupd(t)
	firstAPI.Create("t", "declared")
	n := nsqdStart(t, "--lookupd-tcp-address="+first.Addr("TCP"), "--lookupd-tcp-address="+nsqtest.MuteServer(t), "--broadcast-tcp-port=1")
	proctest.Eventually(t, "the node to connect", func() bool {
		return strings.Contains(n.Must("GET /metrics", ""), fmt.Sprintf("nsq_lookupd_connected{address=%q} 1", first.Addr("TCP")))
	})
	n.Publish("t", "first message")
	n.AwaitChannel("t", "declared", "depth", 1)
	nsqdAwaitProducers(t, firstAPI, "t", 1)

	list := fmt.Sprintf("[%q]", second.Addr("TCP"))
	if got := n.Must("PUT /config/nsqlookupd_tcp_addresses", list); got != list {
		t.Errorf("got %s", got)
	}
	nsqdAwaitProducers(t, firstAPI, "t", 0)
	nsqdAwaitProducers(t, secondAPI, "t", 1)
	if got := secondAPI.Must("GET /lookup?topic=t", ""); !strings.Contains(got, `"tcp_port":1,`) {
		t.Errorf("want the broadcast port in %s", got)
	}
	n.Must("POST /topic/delete?topic=t", "")
	nsqdAwaitProducers(t, secondAPI, "t", 0)
}

func TestNSQDAnnouncesItsPlaceAndWithdrawsChannels(t *testing.T) {
	t.Parallel()
	lookupd, api := nsqdLookupd(t)
	n := nsqdStart(t, "--lookupd-tcp-address="+lookupd.Addr("TCP"), "--topology-zone=z", "--topology-region=r")
	awaitRegistered := func(want ...string) {
		t.Helper()
		proctest.Eventually(t, fmt.Sprint("the node to hold ", want), func() bool {
			var held map[string]any
			api.Get("/debug", &held)
			delete(held, "client::")
			return slices.Equal(slices.Sorted(maps.Keys(held)), want)
		})
	}
	n.Create("t", "c")
	onPlain := nsqtest.Dial(t, n.tcp).Subscribe("t", "e#ephemeral", 0)
	onEphemeral := nsqtest.Dial(t, n.tcp).Subscribe("u#ephemeral", "e#ephemeral", 0)
	awaitRegistered("channel:t:c", "channel:t:e#ephemeral", "channel:u#ephemeral:e#ephemeral", "topic:t:", "topic:u#ephemeral:")
	if got := api.Must("GET /lookup?topic=t", ""); !strings.Contains(got, `"topology_zone":"z","topology_region":"r"`) {
		t.Errorf("got %s", got)
	}

	onPlain.Close()
	onEphemeral.Close()
	awaitRegistered("channel:t:c", "topic:t:")
	n.Must("POST /channel/delete?topic=t&channel=c", "")
	awaitRegistered("topic:t:")
}

// TestNSQDClusterLosesNothing has one topic for each mix of TLS and compression.
// Its producers publish to all three nodes while one node and one lookupd are
// killed and brought back; its consumer knows only the lookupds.
func TestNSQDClusterLosesNothing(t *testing.T) {
	t.Parallel()
	for _, secret := range []string{"", "secret"} {
		t.Run(fmt.Sprintf("auth=%v", secret != ""), func(t *testing.T) {
			t.Parallel()
			ca := certtest.NewCA(t)
			cert := ca.Issue("nsqd")
			steady, _ := nsqdLookupd(t)
			shaky, _ := nsqdLookupd(t)
			shakyTCP, shakyHTTP := nsqtest.NewRelay(t, shaky.Addr("TCP")), nsqtest.NewRelay(t, shaky.Addr("HTTP"))
			flags := []string{
				"--lookupd-tcp-address=" + steady.Addr("TCP"), "--lookupd-tcp-address=" + shakyTCP.Addr,
				"--tls-cert=" + cert.CertFile, "--tls-key=" + cert.KeyFile,
			}
			if secret != "" {
				flags = append(flags, "--auth-http-address="+nsqdAuthServer(t, secret))
			}
			nodes := []*nsqdProcess{nsqdStart(t, flags...), nsqdStart(t, flags...), nsqdStart(t, flags...)}

			var streams []*nsqdStream
			for _, encrypted := range []bool{false, true} {
				for _, compression := range []string{"none", "snappy", "deflate"} {
					cfg := nsqdEagerConfig()
					cfg.AuthSecret, cfg.TlsV1, cfg.TlsConfig = secret, encrypted, &tls.Config{RootCAs: ca.Pool}
					cfg.Snappy, cfg.Deflate = compression == "snappy", compression == "deflate"
					s := &nsqdStream{topic: fmt.Sprintf("%s-tls-%v", compression, encrypted), cfg: cfg}
					s.consumer = nsqtest.NewConsumer(t, s.topic, "c", cfg, nil)
					if err := s.consumer.ConnectToNSQLookupds([]string{steady.Addr("HTTP"), shakyHTTP.Addr}); err != nil {
						t.Fatal(err)
					}
					streams = append(streams, s)
				}
			}
			publish := func(round string, meanwhile func()) {
				var wg sync.WaitGroup
				connected, halfway := make(chan struct{}), make(chan struct{})
				reached := sync.OnceFunc(func() { close(halfway) })
				for _, s := range streams {
					for i, n := range nodes {
						producer := nsqtest.NewProducer(t, n.tcp, s.cfg)
						// go-nsq has a data race if a node dies just as it connects.
						if err := producer.Ping(); err != nil {
							t.Fatal(err)
						}
						wg.Go(func() {
							<-connected
							if err := s.publish(producer, fmt.Sprint(round, i), reached); err != nil && (round != "during" || i != 0) {
								t.Errorf("%s, node %d: %v", s.topic, i, err)
							}
						})
					}
				}
				close(connected)
				<-halfway
				meanwhile()
				wg.Wait()
			}

			publish("before", func() {})
			for _, s := range streams {
				nodes[0].AwaitChannel(s.topic, "c", "client_count", 1)
				c := nodes[0].Channel(s.topic, "c").List("clients")[0]
				if c["tls"] != s.cfg.TlsV1 || c["snappy"] != s.cfg.Snappy || c["deflate"] != s.cfg.Deflate || (c["authed"] == true) != (secret != "") {
					t.Errorf("%s: the connection is %v", s.topic, c)
				}
			}
			publish("during", func() {
				nodes[0].Kill()
				shakyTCP.Point("")
				shakyHTTP.Point("")
				shaky.Kill()
			})
			nodes[0] = nodes[0].restart()
			shaky, back := nsqdLookupd(t)
			shakyTCP.Point(shaky.Addr("TCP"))
			shakyHTTP.Point(shaky.Addr("HTTP"))
			publish("after", func() {})

			for _, s := range streams {
				s.consumer.Await(s.accepted...)
				nsqdAwaitProducers(t, back, s.topic, len(nodes))
			}
		})
	}
}

// An nsqdStream is a topic, its way of connecting, and what it was promised.
type nsqdStream struct {
	topic    string
	cfg      *nsq.Config
	consumer *nsqtest.Consumer

	mu       sync.Mutex // guards accepted
	accepted []string
}

// publish sends batches until one fails. It calls halfway, however it ends.
func (s *nsqdStream) publish(producer *nsq.Producer, prefix string, halfway func()) error {
	defer producer.Stop()
	defer halfway()
	const batches = 8
	for i := range batches {
		bodies := nsqtest.Bodies(fmt.Sprint(prefix, "-", i), 5)
		if err := producer.MultiPublish(s.topic, nsqdAsBytes(bodies)); err != nil {
			return err
		}
		s.mu.Lock()
		s.accepted = append(s.accepted, bodies...)
		s.mu.Unlock()
		if i == batches/2 {
			halfway()
		}
	}
	return nil
}

func nsqdAuthServer(t *testing.T, secret string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("secret") == secret {
			fmt.Fprint(w, `{"ttl":1,"identity":"all","authorizations":[{"topic":".*","channels":[".*"],"permissions":["publish","subscribe"]}]}`)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
