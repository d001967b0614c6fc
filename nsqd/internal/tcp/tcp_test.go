package tcp

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"nsq/internal/nsqtest"
	"nsq/internal/protocol"
	"nsq/internal/vfs"
	"nsq/internal/vfs/faultfs"
	"nsq/nsqd/internal/broker"
)

// The protocol's replies and errors are in nsqd's scripts. These tests cover what
// needs fake time, or a look inside.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newServer(t testing.TB, fsys vfs.FS, dir string) *Server {
	s := unclosedServer(t, fsys, dir)
	t.Cleanup(func() { s.Close(); s.broker.Close() })
	return s
}

func unclosedServer(t testing.TB, fsys vfs.FS, dir string) *Server {
	log := slog.New(slog.DiscardHandler)
	b, err := broker.Open(broker.Config{
		FS: fsys, DataPath: dir, Log: log, MemQueueSize: 10000, SyncEvery: 2500, SyncTimeout: 2 * time.Second,
		MaxBytesPerFile: 100 << 20, MaxMemBytes: 256 << 20, MaxMsgTimeout: time.Hour,
	})
	if err != nil {
		t.Fatal(err)
	}
	return New(b, Config{
		Log: log, MaxMsgSize: 1 << 20, MaxBodySize: 5 << 20, MaxRdyCount: 2500, MaxOutputBufferSize: 1 << 16, MaxDeflateLevel: 6,
		MsgTimeout: time.Minute, MaxMsgTimeout: time.Hour, MaxHeartbeatInterval: time.Minute, MaxDeferTimeout: time.Hour,
		Snappy: true, Deflate: true,
	})
}

func newDisk() *faultfs.Disk { return faultfs.NewDisk(rand.New(rand.NewPCG(1, 1))) }

func memoryServer(t testing.TB) *Server { return newServer(t, newDisk().Start(), "/") }

// A peer is a client on a pipe, which holds no bytes: a write waits for its reader.
type peer struct {
	net.Conn
	t *testing.T
}

func connect(t *testing.T, s *Server, commands string) peer {
	client, server := net.Pipe()
	go s.ServeConn(server)
	return peer{client, t}.send(protocol.MagicV2 + commands)
}

// loopback returns the ends of a real connection, over which the magic is sent.
func loopback(t *testing.T) (client, server net.Conn) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	client = nsqtest.Dial(t, ln.Addr().String()).Conn
	if server, err = ln.Accept(); err != nil {
		t.Fatal(err)
	}
	return client, server
}

func (p peer) send(commands string) peer {
	if _, err := io.WriteString(p, commands); err != nil {
		p.t.Helper()
		p.t.Fatal(err)
	}
	return p
}

// next returns the data of a frame, a message's body, or "closed".
func (p peer) next() string {
	var head [protocol.FrameHeaderSize]byte
	if _, err := io.ReadFull(p, head[:]); err != nil {
		return "closed"
	}
	data := make([]byte, binary.BigEndian.Uint32(head[:])-4)
	io.ReadFull(p, data)
	if protocol.FrameType(head[7]) == protocol.FrameMessage {
		return string(data[protocol.MessageHeaderSize-len(head):])
	}
	return string(data)
}

// expect reads a frame, which must come after so long.
func (p peer) expect(want string, after time.Duration) peer {
	start := time.Now()
	if got := p.next(); got != want || time.Since(start) != after {
		p.t.Helper()
		p.t.Fatalf("got %.40q after %v, want %.40q after %v", got, time.Since(start), want, after)
	}
	return p
}

func pub(body string) string { return "PUB t\n" + nsqtest.Sized(body) }

func TestHeartbeatsAndSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		p := connect(t, s, "").expect(protocol.Heartbeat, 30*time.Second)
		p.send("IDENTIFY\n"+nsqtest.Sized(`{"heartbeat_interval":2000}`)).expect("OK", 0)
		time.Sleep(time.Second)
		p.send("NOP\nPUB t\n\x00\x00\x00\x02a").expect(protocol.Heartbeat, time.Second).expect(protocol.Heartbeat, 2*time.Second)
		p.expect("E_BAD_MESSAGE PUB failed to read message body", time.Second).expect("closed", 0)

		p = connect(t, s, "IDENTIFY\n"+nsqtest.Sized(`{"heartbeat_interval":-1}`)).expect("OK", 0)
		time.Sleep(time.Hour)
		p.send(pub("m")).expect("OK", 0)
	})
}

func TestLargeBodiesAmongSmallOnesAndLongLines(t *testing.T) {
	s := memoryServer(t)
	client, server := loopback(t)
	go s.ServeConn(server)
	var commands strings.Builder
	var bodies []string
	for i := range 200 {
		size := []int{1, betweenLargeSize - 12, largeSize - 1, largeSize, 3 * socketBufferSize}[rand.IntN(5)] + rand.IntN(16)
		bodies = append(bodies, strings.Repeat(string(rune('a'+i%26)), size))
		commands.WriteString(pub(bodies[i]) + "NOP" + strings.Repeat(" ", i%3*betweenLargeSize) + "\n")
	}
	p := peer{client, t}.send(commands.String() + "MPUB t\n" + nsqtest.Sized(nsqtest.MPUB(bodies[:20]...)) + "SUB t c\nRDY 220\n")
	for i, want := range slices.Concat(slices.Repeat([]string{"OK"}, 202), bodies, bodies[:20]) {
		if got := p.next(); got != want {
			t.Fatalf("frame %d has %d bytes of %.20q, want %d of %.20q", i, len(got), got, len(want), want)
		}
	}
}

func TestALargeReadBeneathALayerLeavesLaterOnesBuffered(t *testing.T) {
	client, server := net.Pipe()
	defer client.Close()
	c := newConn(memoryServer(t), server)
	beneath := c.in
	c.startSnappy()
	go client.Write(make([]byte, largeSize+100))
	io.ReadFull(beneath, make([]byte, largeSize))
	if beneath.Read(make([]byte, 1)); beneath.Buffered() != 99 {
		t.Errorf("%d bytes are buffered", beneath.Buffered())
	}
}

func TestALongPipelineEndsLikeAShortOne(t *testing.T) {
	s := memoryServer(t)
	s.cfg.MaxMsgSize = 5
	for last, want := range map[string]string{
		pub("12345"):              "OK",
		pub(""):                   "E_BAD_MESSAGE PUB invalid message body size 0",
		pub("123456"):             "E_BAD_MESSAGE PUB message too big 6 > 5",
		"PUB t\n\xff\xff\xff\xff": "E_BAD_MESSAGE PUB invalid message body size -1",
		"PUB t!\n":                `E_BAD_TOPIC PUB topic name "t!" is not valid`,
	} {
		p := connect(t, s, strings.Repeat(pub("m"), 5)+last)
		for i, want := range append(slices.Repeat([]string{"OK"}, 5), want) {
			if got := p.next(); got != want {
				t.Errorf("before %q, reply %d is %q, want %q", last, i, got, want)
			}
		}
		p.Close()
	}
}

func TestAStalledConsumerIsPassedOverHeardAndThenClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		stalled := connect(t, s, "SUB t c\nRDY 100\n").expect("OK", 0)
		producer := connect(t, s, pub("stuck")).expect("OK", 0)
		synctest.Wait()
		healthy := connect(t, s, "SUB t c\nRDY 100\n").expect("OK", 0)
		stalled.send(pub("heard"))
		producer.send(pub("next")).expect("OK", 0)
		if got := healthy.next() + healthy.next(); got != "heardnext" && got != "nextheard" {
			t.Errorf("got %q", got)
		}
		time.Sleep(defaultHeartbeat + time.Second)
		stalled.expect("closed", 0)
	})
}

func TestASlowReaderIsNotClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, memoryServer(t), pub(strings.Repeat("x", 5000))).expect("OK", 0).send("SUB t c\n").expect("OK", 0).send("RDY 1\n")
		for range 5 {
			time.Sleep(defaultHeartbeat / 2)
			if _, err := io.ReadFull(p.send("NOP\n"), make([]byte, 1000)); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestRepliesDoNotPileUpForAPeerThatNeverReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, taken := connect(t, memoryServer(t), ""), 0
		for ; ; taken += 1000 {
			if _, err := io.WriteString(p, strings.Repeat(pub("m"), 1000)); err != nil {
				break
			}
		}
		if frame := protocol.FrameHeaderSize + len("OK"); taken*frame > 2*maxUnsentReplies {
			t.Errorf("%d publishes were taken", taken)
		}
	})
}

func TestRepliesDoNotPileUpUnderCompression(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		p := connect(t, s, "IDENTIFY\n"+nsqtest.Sized(`{"feature_negotiation":true,"deflate":true}`))
		p.next()
		var packed bytes.Buffer
		w, _ := flate.NewWriter(&packed, flate.BestCompression)
		io.WriteString(w, strings.Repeat(pub("m"), 200_000))
		w.Flush()
		p.send(packed.String())
		synctest.Wait()
		if taken := s.broker.Stats(broker.Filter{})[0].MessageCount; taken > 30_000 {
			t.Errorf("%d publishes were taken from one read of %d bytes", taken, packed.Len())
		}
	})
}

func TestCommandsMayArriveInAnyPieces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		commands := pub("a") + "MPUB t\r\n" + nsqtest.Sized(nsqtest.MPUB("b", "c")) + "DPUB t 0\n" + nsqtest.Sized("d") + pub("e")
		consumer := connect(t, s, "SUB t c\nRDY 2500\n").expect("OK", 0)
		for size := 1; size < len(commands); size++ {
			p := connect(t, s, "")
			go func() {
				for rest := commands; rest != ""; rest = rest[min(size, len(rest)):] {
					p.send(rest[:min(size, len(rest))])
				}
			}()
			if got := p.next() + p.next() + p.next() + p.next(); got != "OKOKOKOK" {
				t.Fatalf("in pieces of %d: %q", size, got)
			}
			for _, want := range "abcde" {
				if got := consumer.next(); got != string(want) {
					t.Fatalf("in pieces of %d: got %q, want %c", size, got, want)
				}
			}
		}
	})
}

// FuzzCommands checks that any input gets whole frames, and that the node has
// stored something exactly if it has said OK to a publish.
func FuzzCommands(f *testing.F) {
	f.Add(pub("a") + pub("b") + "PUB t\n\x00\x00\x00\x09cut")
	f.Add("MPUB t\n" + nsqtest.Sized(nsqtest.MPUB("b", "c")) + "DPUB t 5\n\xff\xff\xff\xff")
	f.Add("SUB t c\nRDY 5\nFIN 0123456789abcdef\nREQ 0123456789abcdef 1\nTOUCH x\nCLS\n")
	f.Add("IDENTIFY\n" + nsqtest.Sized(`{"feature_negotiation":true,"snappy":true}`) + "\xff\x06\x00\x00sNaPpY")
	f.Add("AUTH\n" + nsqtest.Sized("secret"))
	f.Fuzz(func(t *testing.T, commands string) {
		s := memoryServer(t)
		var replies strings.Builder
		_, unused := net.Pipe()
		s.ServeConn(scripted{unused, strings.NewReader(protocol.MagicV2 + commands), &replies})
		if strings.Contains(commands, "IDENTIFY") {
			return // which may turn compression on
		}
		var oks, stored int64
		for r := bufio.NewReader(strings.NewReader(replies.String())); ; {
			size, err := protocol.ReadSize(r)
			if err != nil {
				break
			}
			frame := make([]byte, size)
			if _, err := io.ReadFull(r, frame); err != nil || size < 4 {
				t.Fatalf("a broken frame in %q", replies.String())
			}
			if string(frame) == "\x00\x00\x00\x00OK" {
				oks++
			}
		}
		for _, topic := range s.broker.Stats(broker.Filter{}) {
			stored += topic.MessageCount
		}
		if !strings.Contains(commands, "SUB") && (stored < oks || stored > oks && !strings.Contains(commands, "MPUB")) {
			t.Errorf("%d messages stored for %d OKs", stored, oks)
		}
	})
}

type scripted struct {
	net.Conn
	in  io.Reader
	out io.Writer
}

func (s scripted) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s scripted) Write(p []byte) (int, error) { return s.out.Write(p) }
