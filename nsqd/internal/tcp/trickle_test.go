package tcp

import (
	"testing"
	"time"
)

func TestATrickleThatEndsLeavesTheSocketAsItWas(t *testing.T) {
	s := memoryServer(t)
	client, server := loopback(t)
	defer server.Close()
	c, p := newConn(s, server), peer{client, t}
	p.send("SUB t c\nRDY 100\n" + mpub(100))
	c.in.Peek(4)
	c.in.Discard(4)
	for range 3 {
		line, _ := c.in.line()
		if err := c.run(line); err != nil {
			t.Fatal(err)
		}
	}
	defer c.end(nil)
	c.flush()
	for range 102 {
		p.next()
	}
	if slack := c.consumer.Slack(); slack != 100/8 {
		t.Fatalf("%d FINs may wait, with all of RDY 100 in flight", slack)
	}

	// Less than the kernel was asked to gather comes after that wait has run out.
	c.trickling = true
	time.AfterFunc(20*gatherTime, func() { client.Write([]byte("NOP\n")) })
	if line, err := c.in.line(); string(line) != "NOP" || err != nil {
		t.Errorf("got %q, %v", line, err)
	}
}
