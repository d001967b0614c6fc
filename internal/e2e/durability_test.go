//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nsqio/go-nsq"

	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
	"nsq/internal/protocol"
)

// A tally is the bodies that were answered OK, and those each channel finished.
type tally struct {
	mu       sync.Mutex
	answered []string
	finished map[string]bool // by channel and body
}

func (y *tally) answer(bodies ...string) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.answered = append(y.answered, bodies...)
}

func (y *tally) count() int {
	y.mu.Lock()
	defer y.mu.Unlock()
	return len(y.answered)
}

func (y *tally) missing(channel string) []string {
	y.mu.Lock()
	defer y.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(y.answered), func(body string) bool { return y.finished[channel+body] })
}

// publishUntilCut mixes PUB, MPUB and DPUB until the connection fails.
func (y *tally) publishUntilCut(p *nsq.Producer, prefix string) {
	for i := 0; ; i++ {
		bodies := nsqtest.Bodies(fmt.Sprintf("%s-%d-%s", prefix, i, strings.Repeat("x", i%5*100)), 40)
		var err error
		switch i % 3 {
		case 0:
			var raw [][]byte
			for _, body := range bodies {
				raw = append(raw, []byte(body))
			}
			err = p.MultiPublish("t", raw)
		case 1:
			bodies, err = bodies[:1], p.Publish("t", []byte(bodies[0]))
		default:
			bodies, err = bodies[:1], p.DeferredPublish("t", 200e6, []byte(bodies[0]))
		}
		if err != nil {
			return
		}
		y.answer(bodies...)
	}
}

// consumeUntilCut finishes most messages, requeues some and, if it is careless,
// leaves some in flight, until the connection fails.
func (y *tally) consumeUntilCut(c net.Conn, channel string, careless bool) {
	fmt.Fprintf(c, "SUB t %s\nRDY 500\n", channel)
	for r := bufio.NewReader(c); ; {
		size, err := protocol.ReadSize(r)
		frame := make([]byte, size)
		if _, readErr := io.ReadFull(r, frame); err != nil || readErr != nil {
			return
		}
		if protocol.FrameType(frame[3]) != protocol.FrameMessage {
			continue
		}
		switch id, luck := frame[14:30], rand.IntN(100); {
		case careless && luck == 0:
		case careless && luck < 10:
			fmt.Fprintf(c, "REQ %s %d\n", id, luck%2*100)
		default:
			y.mu.Lock()
			y.finished[channel+string(frame[30:])] = true
			y.mu.Unlock()
			fmt.Fprintf(c, "FIN %s\n", id)
		}
	}
}

// wantAllDelivered drains both channels.
func (y *tally) wantAllDelivered(t *testing.T, n *nsqdProcess) {
	t.Helper()
	for _, channel := range []string{"a", "b"} {
		go y.consumeUntilCut(nsqtest.Dial(t, n.tcp).Conn, channel, false)
	}
	for _, channel := range []string{"a", "b"} {
		proctest.Eventually(t, "channel "+channel+" to drain", func() bool {
			f := n.Channel("t", channel)
			return f.Int("depth")+f.Int("in_flight_count")+f.Int("deferred_count") == 0
		})
		if missing := y.missing(channel); len(missing) > 0 {
			t.Errorf("channel %s lost %d of %d messages, such as %.40s", channel, len(missing), y.count(), missing[0])
		}
	}
}

func newTally() *tally { return &tally{finished: map[string]bool{}} }

func TestKillUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	y, n := newTally(), nsqdStart(t, "--max-bytes-per-file=200000")
	n.Create("t", "a", "b")
	for round := range 9 {
		var clients sync.WaitGroup
		for _, channel := range []string{"a", "b"} {
			consumer, producer := nsqtest.Dial(t, n.tcp).Conn, nsqtest.NewProducer(t, n.tcp, nsq.NewConfig())
			clients.Go(func() { y.consumeUntilCut(consumer, channel, true) })
			clients.Go(func() { y.publishUntilCut(producer, fmt.Sprint(round, channel)) })
		}
		goal := y.count() + 500 + rand.IntN(4000)
		proctest.Eventually(t, "publishes", func() bool { return y.count() > goal })
		if round%4 == 3 {
			n.Stop()
			n.wantCleanExit()
		}
		n.Kill()
		clients.Wait()
		n = n.restart()
	}
	y.wantAllDelivered(t, n)
	if n.Topic("t").Int("damaged_bytes") > 0 {
		t.Error("a kill was taken for damage")
	}
}

func TestAFullDiskRefusesRestartsDrainsAndResumes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("this test mounts a small file system, which needs root on Linux: %s", out)
	}
	t.Cleanup(func() { exec.Command("umount", dir).Run() })
	y, n := newTally(), nsqdStart(t, "--data-path="+dir)
	n.Create("t", "a", "b")
	for i := 0; ; i++ {
		bodies := nsqtest.Bodies(fmt.Sprint(i, strings.Repeat("x", 20_000)), 10)
		reply := n.Do("POST /mpub?topic=t", strings.Join(bodies, "\n"))
		if reply.Status != 200 {
			if reply.Status != 503 || reply.Code != "DISK_FULL" || i < 100 {
				t.Fatalf("publish %d: %+v", i, reply)
			}
			break
		}
		y.answer(bodies...)
	}
	for range 2 {
		if reply := n.Do("GET /ping", ""); reply.Status != 500 || !strings.Contains(reply.Body, "no space left") {
			t.Errorf("/ping: %+v", reply)
		}
		nsqtest.Dial(t, n.tcp).Send("PUB t").Body("m").Expect(protocol.FrameError, "E_PUB_FAILED PUB failed DISK_FULL: write: no space left on device")
		if depth := n.Channel("t", "b").Int("depth"); depth != y.count() {
			t.Errorf("depth %d after %d were answered OK", depth, y.count())
		}
		n.Kill()
		os.WriteFile(filepath.Join(dir, "other"), make([]byte, 24<<20), 0o600) // takes the last byte
		n = n.restart()
	}
	y.wantAllDelivered(t, n)
	proctest.Eventually(t, "publishing to resume", func() bool { return n.Do("POST /pub?topic=t", "m").Status == 200 })
	n.Must("GET /ping", "")
}

func TestFewDescriptorsLoseNothing(t *testing.T) {
	t.Parallel()
	args := nsqdArgs(t, "--max-bytes-per-file=10000")
	p := proctest.StartCommand(t, exec.Command("sh", append([]string{"-c", `ulimit -n 64 && exec "$@"`, "sh", proctest.Build(t, "nsqd")}, args...)...))
	y, n := newTally(), &nsqdProcess{p, nsqtest.NewAPI(t, p.Addr("HTTP"), nil), t, p.Addr("TCP"), args}
	n.Create("t", "a", "b")
	producer := nsqtest.Dial(t, n.tcp)
	go y.consumeUntilCut(nsqtest.Dial(t, n.tcp).Conn, "a", false)
	n.AwaitChannel("t", "a", "client_count", 1)
	for range 200 {
		nsqtest.Connect(t, n.tcp)
	}
	for i := range 500 {
		bodies := nsqtest.Bodies(fmt.Sprint(i, strings.Repeat("x", 100)), 20)
		producer.Send("MPUB t").Body(nsqtest.MPUB(bodies...)).OK()
		y.answer(bodies...)
		producer.Send("PUB other%d", i%50).Body("m").OK()
	}
	if lines := strings.Count(n.Log(), "\n") - strings.Count(n.Log(), "topic created"); lines > 40 {
		t.Errorf("%d lines of log", lines)
	}
	n.Kill()
	y.wantAllDelivered(t, n.restart())
}

func TestDamageCostsOnlyTheTouchedRecords(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	y, n := newTally(), nsqdStart(t, "--data-path="+dir)
	n.Create("t", "a", "b")
	for i := range 100 {
		body := fmt.Sprintf("message %03d", i)
		n.Publish("t", body)
		if i != 10 && i != 20 {
			y.answer(body)
		}
	}
	n.Stop()
	segments, _ := filepath.Glob(filepath.Join(dir, "nsqd.data", "*.seg"))
	data, err := os.ReadFile(segments[0])
	if err != nil {
		t.Fatal(err)
	}
	data[bytes.Index(data, []byte("message 010"))] ^= 1
	data[bytes.Index(data, []byte("message 020"))-protocol.MessageHeaderSize-32] ^= 0x40 // the record's length
	data[20] ^= 1                                                                        // the segment's header
	nsqtest.Rewrite(t, segments[0], string(data))
	os.Truncate(filepath.Join(dir, "nsqd.data", "journal"), 0)
	os.Truncate(filepath.Join(dir, "nsqd.data", "catalog.1"), 100)

	n = n.restart()
	y.wantAllDelivered(t, n)
	if len(y.finished) != 2*98 || n.Topic("t").Int("damaged_bytes") == 0 {
		t.Errorf("%d deliveries, and the topic has %v", len(y.finished), n.Topic("t"))
	}
	n.WaitLog("ERROR: skipping damaged data")
}

func TestALowerSizeLimitKeepsLargerMessages(t *testing.T) {
	t.Parallel()
	y, n := newTally(), nsqdStart(t)
	n.Create("t", "a", "b")
	y.answer(strings.Repeat("x", 1<<20), "small")
	n.Publish("t", y.answered...)
	n.Stop()
	y.wantAllDelivered(t, n.restart("--max-msg-size=100"))
}

func TestStragglersSurviveRewritingAndAKill(t *testing.T) {
	t.Parallel()
	n := nsqdStart(t, "--max-bytes-per-file=100000")
	n.Create("t", "a")
	var seen atomic.Int64
	nsqtest.NewConsumer(t, "t", "a", maxInFlight(500), func(m *nsq.Message) error {
		if seen.Add(1)%100 == 0 {
			m.RequeueWithoutBackoff(3600e9)
		}
		return nil
	}).Connect(n.tcp)
	for i := range 100 {
		n.Publish("t", nsqtest.Bodies(fmt.Sprint(i, strings.Repeat("x", 1000)), 50)...)
	}
	n.AwaitChannel("t", "a", "finish_count", 4950)
	proctest.Eventually(t, "the space to be given back", func() bool { return n.Topic("t").Int("disk_bytes") < 300_000 })
	n.Must("POST /channel/dead/empty?topic=t&channel=a", "") // which saves the channel's progress
	n.Kill()
	n.restart().AwaitChannel("t", "a", "deferred_count", 50)
}

func maxInFlight(n int) *nsq.Config {
	cfg := nsq.NewConfig()
	cfg.MaxInFlight = n
	return cfg
}
