package tcp

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/nsqtest"
)

func TestPacerAllowsABurstAndThenSpacesUpToTheLimit(t *testing.T) {
	p := pacer{spacing: 10, burst: 20}
	for _, now := range []time.Duration{1000, 2000} {
		for i, want := range []time.Duration{0, 0, 0, 10, 20, 25, 25} {
			if got := p.book(now, 25); got != want {
				t.Errorf("event %d at %d waits %d, want %d", i, now, got, want)
			}
		}
	}
}

func TestAStreamIsGatheredAndALoneMessageIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		consumer, producer := connect(t, s, "SUB t c\nRDY 100\n").expect("OK", 0), connect(t, s, "")
		for range 2 {
			useUpBurst(producer, 1, consumer)
			producer.send(pub("a")).expect("OK", 0).send(pub("b")).expect("OK", 0)
			consumer.expect("a", gatherTime).expect("b", 0)
			time.Sleep(time.Second)
		}
	})
}

func mpub(count int) string {
	return "MPUB t\n" + nsqtest.Sized(nsqtest.MPUB(slices.Repeat([]string{"m"}, count)...))
}

// useUpBurst publishes batches for as long as they are delivered at once.
func useUpBurst(producer peer, count int, consumer peer) {
	for range gatherBurst + 1 {
		producer.send(mpub(count)).expect("OK", 0)
		for range count {
			consumer.expect("m", 0)
		}
		synctest.Wait()
	}
}

func TestBatchesHaveTheirOwnBurstAndAFullWriteNeverWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		consumer, producer := connect(t, s, "SUB t c\nRDY 2500\n").expect("OK", 0), connect(t, s, "")
		useUpBurst(producer, 1, consumer)
		useUpBurst(producer, 100, consumer)
		producer.send(mpub(1024)).expect("OK", 0)
		for range 1024 {
			consumer.expect("m", 0)
		}
		synctest.Wait()
		producer.send(mpub(100)).expect("OK", 0)
		consumer.expect("m", gatherTime)
	})
}

func TestManyStreamsGatherForLongerAndThenNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		s.processors = 1
		var consumers []peer
		for i := range 2 * maxStretch {
			consumers = append(consumers, connect(t, s, fmt.Sprintf("SUB t c%d\nRDY 2500\n", i)).expect("OK", 0))
		}
		for _, consumer := range consumers[1:] {
			go io.Copy(io.Discard, consumer)
		}
		producer, waits := connect(t, s, ""), make(chan time.Duration, 1)
		go func() {
			var longest time.Duration
			for last := time.Now(); consumers[0].next() != "end"; last = time.Now() {
				longest = max(longest, time.Since(last))
			}
			waits <- longest
		}()
		for range 500 {
			producer.send(pub("m")).expect("OK", 0)
			time.Sleep(gatherTime / 10)
		}
		producer.send(pub("end")).expect("OK", 0)
		if longest := <-waits; longest <= 2*gatherTime || longest > (maxStretch+1)*gatherTime {
			t.Errorf("the longest wait was %v", longest)
		}
		time.Sleep(time.Second)
		if n := s.gathering.Load(); n != 0 {
			t.Errorf("%d connections still count as gathering", n)
		}
	})
}

func TestManyExchangesOfOneMessageAreNotStretched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		s.processors = 1
		var exchanges sync.WaitGroup
		for i := range maxStretch {
			exchanges.Go(func() {
				consumer, producer := connect(t, s, fmt.Sprintf("SUB t%d c\nRDY 100\n", i)), connect(t, s, "")
				consumer.next()
				start := time.Now()
				for range 50 {
					producer.send(fmt.Sprintf("PUB t%d\n%s", i, nsqtest.Sized("m"))).next()
					consumer.next()
				}
				if took := time.Since(start); took > 50*gatherTime {
					t.Errorf("50 exchanges took %v", took)
				}
			})
		}
		exchanges.Wait()
	})
}
