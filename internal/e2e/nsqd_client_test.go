package e2e

import (
	"errors"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nsqio/go-nsq"

	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
)

// nsqdEagerConfig is for a go-nsq client that waits for nothing.
func nsqdEagerConfig() *nsq.Config {
	cfg := nsq.NewConfig()
	cfg.MaxInFlight, cfg.MaxBackoffDuration, cfg.DefaultRequeueDelay = 50, 0, 0
	cfg.LookupdPollInterval = 250 * time.Millisecond
	return cfg
}

func nsqdAsBytes(bodies []string) (all [][]byte) {
	for _, body := range bodies {
		all = append(all, []byte(body))
	}
	return all
}

func TestNSQDWithGoNSQ(t *testing.T) {
	t.Parallel()
	n := nsqdStart(t)
	n.Create("t", "plain", "fussy")
	plain := nsqtest.NewConsumer(t, "t", "plain", nsqdEagerConfig(), nil).Connect(n.tcp)
	fussy := nsqtest.NewConsumer(t, "t", "fussy", nsqdEagerConfig(), func(m *nsq.Message) error {
		if m.Touch(); m.Attempts == 1 {
			return errors.New("again")
		}
		return nil
	}).Connect(n.tcp)

	bodies := nsqtest.Bodies("m", 2000)
	producer, replies := nsqtest.NewProducer(t, n.tcp, nsq.NewConfig()), make(chan *nsq.ProducerTransaction, 500)
	err := errors.Join(
		producer.Publish("t", []byte(bodies[0])),
		producer.DeferredPublish("t", 50*time.Millisecond, []byte(bodies[1])),
		producer.MultiPublish("t", nsqdAsBytes(bodies[2:1500])),
	)
	for _, body := range bodies[1500:] {
		err = errors.Join(err, producer.PublishAsync("t", []byte(body), replies))
	}
	if err != nil {
		t.Fatal(err)
	}
	for range bodies[1500:] {
		if reply := <-replies; reply.Error != nil {
			t.Fatal(reply.Error)
		}
	}

	for channel, consumer := range map[string]*nsqtest.Consumer{"plain": plain, "fussy": fussy} {
		consumer.Await(bodies...)
		n.AwaitChannel("t", channel, "finish_count", len(bodies))
		consumer.Stop()
		<-consumer.StopChan
		n.AwaitChannel("t", channel, "client_count", 0)
	}
	n.AwaitChannel("t", "fussy", "requeue_count", len(bodies))
}

func TestNSQDDeadLetterSurvivesRestartsAndIsRetried(t *testing.T) {
	t.Parallel()
	n := nsqdStart(t)
	n.Create("t", "c")
	n.Must("PUT /channel/policy?topic=t&channel=c", `{"max_attempts":3}`)
	n.Publish("t", "poison", "fine")
	var failures atomic.Int32
	broken := nsqtest.NewConsumer(t, "t", "c", nsqdEagerConfig(), func(m *nsq.Message) error {
		if string(m.Body) == "poison" {
			failures.Add(1)
			return errors.New("cannot")
		}
		return nil
	}).Connect(n.tcp)
	n.AwaitChannel("t", "c", "dead_count", 1)
	n.AwaitChannel("t", "c", "finish_count", 1)
	if broken.Stop(); failures.Load() != 3 {
		t.Errorf("%d deliveries, want 3", failures.Load())
	}

	n.Stop()
	n.restart().Kill()
	n = n.restart()
	if c := n.Channel("t", "c"); c.Int("dead_count") != 1 || c.Int("depth") != 0 {
		t.Fatalf("after the restarts: %v", c)
	}
	n.Must("POST /channel/dead/retry?topic=t&channel=c", "")
	n.Kill()
	if m := nsqtest.Dial(t, n.restart().tcp).Subscribe("t", "c", 1).Message(); m.Body != "poison" || m.Attempts != 1 {
		t.Errorf("got %+v", m)
	}
}

func TestNSQDDrainsUnderConsumers(t *testing.T) {
	t.Parallel()
	n := nsqdStart(t, "--sigterm=drain")
	n.Create("t", "early", "late")
	early := nsqtest.NewConsumer(t, "t", "early", nsqdEagerConfig(), nil).Connect(n.tcp)
	accepted := []string{"deferred"}
	n.Must("POST /pub?topic=t&defer=300", accepted[0])

	producer := nsqtest.NewProducer(t, n.tcp, nsq.NewConfig())
	for i, body := range nsqtest.Bodies("m", 100_000) {
		if i == 500 {
			n.Signal(syscall.SIGTERM)
		}
		if producer.Publish("t", []byte(body)) != nil {
			break
		}
		accepted = append(accepted, body)
	}
	n.WaitLog(`DRAIN: under way.*paused_or_no_consumer=t/late`)
	late := nsqtest.NewConsumer(t, "t", "late", nsqdEagerConfig(), nil).Connect(n.tcp)
	n.wantCleanExit()
	early.Await(accepted...)
	late.Await(accepted...)
	if c := n.restart().Channel("t", "late"); c.Int("depth")+c.Int("deferred_count") != 0 {
		t.Errorf("after the drain: %v", c)
	}
}

func TestNSQDSecondSignalEndsADrain(t *testing.T) {
	t.Parallel()
	n := nsqdStart(t, "--sigterm=drain")
	n.Publish("t", "m")
	n.Signal(syscall.SIGTERM)
	proctest.Eventually(t, "the drain to start", func() bool { return n.Stats()["draining"] == true })
	n.Signal(syscall.SIGTERM)
	n.wantCleanExit()
	if n = n.restart(); n.Topic("t").Int("depth") != 1 || n.Stats()["draining"] != false {
		t.Errorf("after the restart: %v", n.Stats())
	}
}
