package broker

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/protocol"
	"nsq/nsqd/internal/state"
)

func TestDelayFiresOnTimeWithManyChannels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		var clients []*client
		for _, name := range numbered("c%d", 2000) {
			clients = append(clients, n.subscribe("t", name, 1))
		}
		time.Sleep(time.Millisecond) // just miss a scan
		n.must(n.tryPublish("t", 200*time.Millisecond, "m"))
		woken := func() (count int) {
			synctest.Wait()
			for _, c := range clients {
				count += len(c.woken)
			}
			return count
		}
		time.Sleep(199 * time.Millisecond)
		if woken() != 0 {
			t.Errorf("%d channels fired early", woken())
		}
		time.Sleep(101 * time.Millisecond)
		if woken() != len(clients) {
			t.Errorf("%d of %d channels fired within 300 ms", woken(), len(clients))
		}
	})
}

func TestConsumersShareFairly(t *testing.T) {
	n := startNode(t)
	a, b, blocked := n.subscribe("t", "c", 100), n.subscribe("t", "c", 100), n.subscribe("t", "c", 100)
	blocked.SetBlocked(true)
	n.publish("t", numbered("%d", 10)...)
	for range 10 {
		n.publish("t", "single")
	}
	if got := []int{len(a.take()), len(b.take()), len(blocked.take())}; !slices.Equal(got, []int{10, 10, 0}) {
		t.Errorf("shares are %v", got)
	}
}

func TestNearestConsumerIsServedFirst(t *testing.T) {
	n := startNode(t)
	at := func(l Locality) *client { return n.subscribe("t", "c", 2, func(s *Subscription) { s.Locality = l }) }
	far, region, zone := at(Global), at(SameRegion), at(SameZone)
	n.publish("t", numbered("%d", 3)...)
	if got := []int{len(zone.take()), len(region.take()), len(far.take())}; !slices.Equal(got, []int{2, 1, 0}) {
		t.Errorf("zone, region and others got %v", got)
	}
}

func TestRequeuedAndFreshDoNotStarveEachOther(t *testing.T) {
	n := startNode(t)
	c := n.subscribe("t", "c", 2)
	n.publish("t", numbered("%d", 1000)...)
	seen := map[string]int{}
	for range 300 {
		for _, m := range c.take() {
			body := string(m.Body())
			seen[body]++
			if body == "0" || body == "1" || body == "2" {
				n.must(c.Requeue(m.ID(), 0))
			} else {
				c.finish(m)
			}
		}
	}
	if len(seen) < 250 || min(seen["0"], seen["1"], seen["2"]) < 50 { // half an equal share
		t.Errorf("%d different messages; the three requeued came %d, %d and %d times", len(seen), seen["0"], seen["1"], seen["2"])
	}
}

func TestAStreamOfRequeuesDoesNotStarveAnEarlierOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		c, seen := n.subscribe("t", "c", 1), 0
		n.must(n.tryPublish("t", time.Millisecond, "early"))
		for range 50 {
			n.must(n.tryPublish("t", time.Millisecond, "later"))
			time.Sleep(2 * queueScanInterval)
			m := c.take()[0]
			if string(m.Body()) == "early" {
				seen++
				n.must(c.Requeue(m.ID(), 0))
			} else {
				c.finish(m)
			}
		}
		if seen < 5 {
			t.Errorf("the early message came %d times", seen)
		}
	})
}

func TestOnlyTheOwnerAnswers(t *testing.T) {
	n := startNode(t)
	owner := n.subscribe("t", "c", 1)
	n.publish("t", "m")
	id, other := owner.take()[0].ID(), n.subscribe("t", "c", 1)
	_, finErr := other.Finish([]protocol.ID{id})
	for _, err := range []error{finErr, other.Requeue(id, 0), other.Touch(id)} {
		if err != ErrNotOwner {
			t.Errorf("got %v", err)
		}
	}
	if err := owner.Touch(id + 1); err != ErrNotInFlight {
		t.Errorf("for its neighbour: %v", err)
	}
}

func TestAttemptsStopAtTheirLimit(t *testing.T) {
	if got := nextAttempt(state.Waiting(math.MaxUint16)); got != math.MaxUint16 {
		t.Errorf("got %d", got)
	}
}

func TestSamplingFinishesWhatItSkips(t *testing.T) {
	n := startNode(t)
	c := n.subscribe("t", "c", 100, func(s *Subscription) { s.SampleRate = 25 })
	rolls := 0
	n.halt()
	n.env.percent = func() int { rolls++; return rolls % 100 }
	n.publish("t", numbered("%d", 1000)...)
	if got, s := len(c.drain()), n.stats("t", "c"); got != 250 || s.Depth+s.InFlightCount != 0 {
		t.Errorf("got %d, leaving %+v", got, s)
	}
}

func TestAgeAndLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, func(c *Config) { c.LatencyQuantiles, c.LatencyWindow = []float64{1}, time.Minute })
		c := n.subscribe("t", "c", 1)
		n.publish("t", "old")
		time.Sleep(3 * time.Second)
		n.publish("t", "new")
		time.Sleep(time.Second)
		if got := n.stats("t", "c").OldestMessageAge; got != 4*time.Second {
			t.Errorf("waiting: %v", got)
		}
		c.finish(c.take()...)
		s := n.stats("t", "c")
		if s.OldestMessageAge != time.Second || s.Latency.Count != 1 || math.Abs(s.Latency.Quantiles[0].Value/4e9-1) > 0.02 {
			t.Errorf("after the first FIN: %+v", s)
		}
		time.Sleep(time.Minute)
		if n.stats("t", "c").Latency.Count != 0 {
			t.Error("a sample has outlived the window")
		}
	})
}

func TestFirstMatchingRuleHoldsUnlessOneIsStored(t *testing.T) {
	n := startNode(t)
	ch, match := n.channel("orders", "mail"), regexp.MustCompile
	n.SetRules([]Rule{
		{Topic: match("^orders$"), Policy: Policy{MaxDepth: 1}},
		{Topic: match("^ord"), Channel: match("ail"), Policy: Policy{MaxDepth: 2}},
		{Topic: match(""), Channel: match(""), Policy: Policy{MaxDepth: 3}},
	})
	batch := n.NewBatch()
	defer batch.Release()
	for range 3 {
		n.must(batch.Add([]byte("m"), 0))
	}
	if queued, err := n.topic("orders").PublishEach(batch); queued != 2 || !errors.Is(err, ErrQueueFull) {
		t.Errorf("queued %d, then %v", queued, err)
	}
	n.must(ch.SetPolicy(&Policy{}))
	n.publish("orders", "m")
	if p, source := n.topic("orders").Policy(); p.MaxDepth != 1 || source != PolicyConfig {
		t.Errorf("the topic has %+v from %s", p, source)
	}
}

func TestReceivingIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, func(c *Config) { c.MaxMemBytes = 1 << 20 })
		release, err := n.Hold(1<<20 + 1)
		n.must(err)
		large := string(make([]byte, 200<<10))
		if err := n.tryPublish("t", 0, large); !errors.Is(err, ErrOverloaded) {
			t.Errorf("past the limit: %v", err)
		}
		n.publish("t", large[:10<<10])
		time.AfterFunc(time.Second, release)
		n.publish("t", large)
	})
}

func TestLargeReceiversDoNotWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, func(c *Config) { c.MaxMemBytes = 1 << 20 })
		var wg sync.WaitGroup
		for range 10 {
			wg.Go(func() {
				batch := n.NewBatch()
				defer batch.Release()
				for range 20 {
					time.Sleep(time.Millisecond)
					if _, err := batch.Next(50_000, 0); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
	})
}

func TestAStopUsesUpNoAttempts(t *testing.T) {
	n := startNode(t, func(c *Config) { c.RequeueOnDisconnect = true })
	first := n.subscribe("t", "c", 1)
	n.publish("t", "m")
	first.take()
	second := n.subscribe("t", "c", 1)
	n.BeginStop()
	first.Close()
	wantBodies(t, second.drain(), nil)
}

func TestOneTopicsSlowWriteDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		n.halt()
		slow, c := n.topic("slow"), n.subscribe("t", "c", 1)
		n.must(n.tryPublish("t", time.Millisecond, "m"))
		slow.mu.Lock()
		defer slow.mu.Unlock()
		time.Sleep(time.Millisecond)
		n.queueScan()
		wantBodies(t, c.drain(), []string{"m"})
	})
}
