package flood

import (
	"bufio"
	"net"
	"testing"
	"time"

	"nsq/internal/proctest"
	"nsq/internal/protocol"
)

func TestResultsSumOverTheTimeThatMessagesMoved(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	var sum Result
	if got, want := sum.Line(200), "duration: 0s - 0.000mb/s - 0.000ops/s - 0.000us/op"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, r := range []Result{{Start: at(1)}, {1000, at(11), at(14)}, {3096, at(10), at(12)}} {
		sum.Add(r)
	}
	if got, want := sum.Line(2048), "duration: 4s - 2.000mb/s - 1024.000ops/s - 976.562us/op"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHeartbeatsAreAnsweredBeforeTheStart(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ended := make(chan error, 1)
	go func() {
		ended <- Run(t.Context(), Schedule{Start: time.Now().Add(time.Hour)}, &Group{Addr: listener.Addr().String(), Connections: 1, Job: new(Writer)})
	}()

	c, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	c.SetDeadline(time.Now().Add(proctest.Patience))
	r := bufio.NewReader(c)
	r.ReadString('}') // IDENTIFY
	c.Write(protocol.AppendFrame(protocol.AppendFrame(nil, protocol.FrameResponse, "{}"), protocol.FrameResponse, protocol.Heartbeat))
	if line, err := r.ReadString('\n'); line != "NOP\n" {
		t.Fatalf("the answer to a heartbeat is %q, %v", line, err)
	}
	c.Close()
	if err := <-ended; err == nil {
		t.Error("a connection that is lost before the start is no error")
	}
}
