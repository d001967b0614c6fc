package tcp

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlySmallReadsInQuickSuccessionAreATrickle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started, watch := time.Now(), trickle{}
		for i, read := range []struct {
			after time.Duration
			fins  int
			want  bool
		}{
			{time.Second, 2, false}, {trickleGap / 2, 1, true}, {trickleGap, 1, false},
			{0, 0, false}, {0, trickleFINs, false}, {0, trickleFINs - 1, true},
		} {
			time.Sleep(read.after)
			if watch.fins = read.fins; watch.flowing(started) != read.want {
				t.Errorf("read %d: want %v", i, read.want)
			}
		}
	})
}

func TestATrickleThatEndsLeavesTheSocketAsItWas(t *testing.T) {
	s := memoryServer(t)
	client, server := loopback(t)
	defer server.Close()
	c, p := newConn(s, server), peer{client, t}
	connect(t, s, mpub(100)).next()
	p.send("SUB t c\nRDY 100\n")
	c.in.Peek(4)
	c.in.Discard(4)
	for range 2 {
		line, _ := c.in.line()
		if err := c.run(line); err != nil {
			t.Fatal(err)
		}
	}
	defer c.end(nil)
	c.flush()
	for range 101 {
		p.next()
	}
	if slack := c.consumer.Slack(); slack != 100/8 {
		t.Fatalf("%d FINs may wait, with all of RDY 100 in flight", slack)
	}

	// Less than the kernel was asked to gather comes after that wait has run out.
	c.trickle = trickle{fins: 1, lastDrop: time.Hour}
	time.AfterFunc(20*gatherTime, func() { client.Write([]byte("NOP\n")) })
	if line, err := c.in.line(); string(line) != "NOP" || err != nil {
		t.Errorf("got %q, %v", line, err)
	}
}
