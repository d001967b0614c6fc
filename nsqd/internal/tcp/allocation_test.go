//go:build !race

// Under the race detector a sync.Pool drops items on purpose.

package tcp

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"nsq/internal/nsqtest"
	"nsq/internal/protocol"
	"nsq/internal/vfs"
)

func TestSteadyTrafficHasNoAllocations(t *testing.T) {
	const size, count = 200, 50
	body := strings.Repeat("x", size)
	for name, c := range map[string]struct {
		publish string
		oks     int
	}{
		"MPUB":          {"MPUB t\n" + nsqtest.Sized(nsqtest.MPUB(slices.Repeat([]string{body}, count)...)), 1},
		"pipelined PUB": {strings.Repeat(pub(body), count), count},
	} {
		s := newServer(t, vfs.OS, t.TempDir())
		producer, consumer := dialLoopback(t, s), dialLoopback(t, s)
		publish, fins, buf := []byte(c.publish), make([]byte, 0, 21*count), make([]byte, count*(protocol.MessageHeaderSize+size))
		read := func(from net.Conn, n int) {
			if _, err := io.ReadFull(from, buf[:n]); err != nil {
				t.Fatal(err)
			}
		}
		io.WriteString(consumer, "SUB t c\nRDY 50\n")
		read(consumer, 10)
		exchange := func() {
			producer.Write(publish)
			read(producer, 10*c.oks)
			read(consumer, len(buf))
			fins = fins[:0]
			for m := protocol.Message(buf); len(m) > 0; m = m.Next() {
				fins = append(append(append(fins, "FIN "...), m[protocol.MessageHeaderSize-protocol.IDSize:protocol.MessageHeaderSize]...), '\n')
			}
			consumer.Write(fins)
		}
		testing.AllocsPerRun(1000, exchange) // fills the pools
		// AllocsPerRun rounds down, which forgives the few for each new segment.
		if allocs := testing.AllocsPerRun(2000, exchange); allocs != 0 {
			t.Errorf("%s: %v allocations to publish, deliver and finish %d messages", name, allocs, count)
		}
	}
}

func dialLoopback(t *testing.T, s *Server) net.Conn {
	client, server := loopback(t)
	go s.ServeConn(server)
	return client
}
