package e2e

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
)

func toolsPipeIn(t *testing.T, input io.Reader, flags ...string) *proctest.Process {
	t.Helper()
	cmd := proctest.Command(t, "to_nsq", append(flags, "--topic=t")...)
	cmd.Stdin = input
	return proctest.StartCommand(t, cmd)
}

func TestPipeReachesEveryDestinationInOrder(t *testing.T) {
	t.Parallel()
	roomy, tight := toolsStartNode(t), toolsStartNode(t, "--max-body-size=4096")
	bodies := append(toolsBodies(20_000), strings.Repeat("longer than a batch may be", 200), "no delimiter")
	tool := toolsPipeIn(t, strings.NewReader("\n\n"+strings.Join(bodies, "\n")), "--producer-opt=snappy",
		"--nsqd-tcp-address="+roomy.tcp, "--nsqd-tcp-address="+tight.tcp, "--nsqd-tcp-address="+roomy.tcp)
	toolsWantExit(t, tool.Wait(), 0)
	if tool.Log() != "" {
		t.Errorf("a success printed %q", tool.Log())
	}
	for node, compression := range map[*toolsNode]string{roomy: "snappy", tight: "deflate"} {
		if published, _ := node.stats("t"); published != len(bodies) {
			t.Errorf("%d messages were published, want %d", published, len(bodies))
		}
		toolsWantSame(t, node.take(len(bodies), "--consumer-opt="+compression), bodies)
	}
}

func TestPipeStopsAtTheFirstFailure(t *testing.T) {
	t.Parallel()
	node := toolsStartNode(t, "--max-msg-size=100")
	before := strings.Join(toolsBodies(10_000), "\n") + "\n"
	tool := toolsPipeIn(t, strings.NewReader(before+strings.Repeat("x", 101)+"\n"+before), "--nsqd-tcp-address="+node.tcp)
	toolsWantExit(t, tool.Wait(), 1)
	want := fmt.Sprintf("to_nsq: record 10001 (input offset %d) failed at %s: nsqd answered %q; 10000 records published\n",
		len(before), node.tcp, "E_BAD_MESSAGE PUB message too big 101 > 100")
	if tool.Log() != want {
		t.Errorf("got  %q\nwant %q", tool.Log(), want)
	}
	if published, _ := node.stats("t"); published != 10_000 {
		t.Errorf("%d messages were published", published)
	}
}

func TestPipeSendsALoneRecordAndStopsOnASignal(t *testing.T) {
	t.Parallel()
	node := toolsStartNode(t)
	r, w, err := os.Pipe()
	toolsMust(t, err)
	defer r.Close()
	defer w.Close()
	tool := toolsPipeIn(t, r, "--nsqd-tcp-address="+node.tcp, "--delimiter=,")
	io.WriteString(w, "lone\r,unfinished")
	toolsWantSame(t, node.take(1), []string{"lone\r"})
	toolsWantExit(t, tool.Stop(), 0)
	tool.WaitLog("stopped by a signal; 1 record published")
}

func TestPipeWithoutInputSucceeds(t *testing.T) {
	t.Parallel()
	toolsWantExit(t, toolsPipeIn(t, nil, "--nsqd-tcp-address="+toolsRefusingAddr(t)).Wait(), 0)
}

func TestTailCountsOverAllTopics(t *testing.T) {
	t.Parallel()
	node := toolsStartNode(t)
	node.publish("t", toolsBodies(300)...)
	node.publish("u", toolsBodies(300)...)
	lines := node.take(450, "--topic=u", "--print-topic")
	if len(lines) != 450 {
		t.Errorf("%d lines, want 450", len(lines))
	}
	for _, topic := range []string{"t", "u"} {
		printed := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.HasPrefix(line, topic+" | message") })
		proctest.Eventually(t, "the unprinted messages, and no others, to be waiting", func() bool {
			_, c := node.stats(topic)
			return c.InFlight == 0 && c.Depth == 300-len(printed)
		})
	}
}

func TestTailEndsQuietlyOnAClosedPipe(t *testing.T) {
	t.Parallel()
	node, bodies := toolsStartNode(t), toolsBodies(500)
	node.publish("t", bodies...)
	r, w, err := os.Pipe()
	toolsMust(t, err)
	defer w.Close()
	r.Close()
	cmd := proctest.Command(t, "nsq_tail", "--topic=t", "--channel=c", "--nsqd-tcp-address="+node.tcp)
	cmd.Stdout = w
	tool := proctest.StartCommand(t, cmd)
	toolsWantExit(t, tool.Wait(), 0)
	if log := toolsLines(tool.Log()); len(log) != 1 || !strings.Contains(log[0], "subscribed") {
		t.Errorf("the log is %q", log)
	}
	toolsWantEach(t, node.take(len(bodies)), bodies)
}

func TestTailFailsOnAnyOtherWriteError(t *testing.T) {
	t.Parallel()
	node := toolsStartNode(t)
	node.publish("t", "m")
	readOnly, err := os.Open(nsqtest.WriteFile(t, ""))
	toolsMust(t, err)
	defer readOnly.Close()
	cmd := proctest.Command(t, "nsq_tail", "--topic=t", "--channel=c", "--nsqd-tcp-address="+node.tcp)
	cmd.Stdout = readOnly
	tool := proctest.StartCommand(t, cmd)
	toolsWantExit(t, tool.Wait(), 1)
	tool.WaitLog("cannot print")
	toolsWantSame(t, node.take(1), []string{"m"})
}

func TestTailPollsWhenItLosesANode(t *testing.T) {
	t.Parallel()
	lookupd, api := nsqdLookupd(t)
	flag := "--lookupd-tcp-address=" + lookupd.Addr("TCP")
	nodes := []*nsqdProcess{nsqdStart(t, flag), nsqdStart(t, flag)} // with no node left, it would poll anyway
	for _, n := range nodes {
		n.Create("t")
	}
	nsqdAwaitProducers(t, api, "t", len(nodes))
	proctest.Start(t, "nsq_tail", "--topic=t", "--channel=c", "--lookupd-http-address="+lookupd.Addr("HTTP"), "--consumer-opt=lookupd_poll_interval,5m")
	for _, n := range nodes {
		n.AwaitChannel("t", "c", "client_count", 1)
	}
	nodes[0].Must("POST /channel/delete?topic=t&channel=c", "")
	nodes[0].AwaitChannel("t", "c", "client_count", 1)
}

func TestTailRedialsItsSource(t *testing.T) {
	t.Parallel()
	before, after := toolsStartNode(t), toolsStartNode(t)
	before.publish("t", "before")
	after.publish("t", "after")
	proxy := toolsStartProxy(t, before.tcp)
	tail := proctest.Start(t, "nsq_tail", "--topic=t", "-n=2", "--nsqd-tcp-address="+proxy.addr, "--consumer-opt=lookupd_poll_interval,10ms")
	proctest.Eventually(t, "the first message", func() bool { return tail.Stdout() != "" })
	proxy.target.Store(after.tcp)
	before.Kill()
	toolsWantExit(t, tail.Wait(), 0)
	toolsWantSame(t, toolsLines(tail.Stdout()), []string{"before", "after"})
}

func TestTailAnswersHeartbeats(t *testing.T) {
	t.Parallel()
	node := toolsStartNode(t)
	proxy := toolsStartProxy(t, node.tcp)
	proctest.Start(t, "nsq_tail", "--topic=t", "--nsqd-tcp-address="+proxy.addr, "--consumer-opt=heartbeat_interval,1s")
	proctest.Eventually(t, "a NOP", func() bool { return strings.Contains(proxy.sent.String(), "RDY 200\nNOP\n") })
}

func TestTailFindsATopicThatAppearsLater(t *testing.T) {
	t.Parallel()
	lookupd := toolsStartLookupd(t)
	node := toolsStartNode(t, "--lookupd-tcp-address="+lookupd.Addr("TCP"))
	tail := proctest.Start(t, "nsq_tail", "--topic=t", "-n=1", "--lookupd-http-address="+lookupd.Addr("HTTP"), "--consumer-opt=lookupd_poll_interval,5m")
	tail.WaitLog("TOPIC_NOT_FOUND")
	node.publish("t", "late")
	toolsWantExit(t, tail.Wait(), 0)
	toolsWantSame(t, toolsLines(tail.Stdout()), []string{"late"})
}

func TestTailTakesTurnsAmongMoreNodesThanItsRDY(t *testing.T) {
	t.Parallel()
	flags := []string{"--topic=t", "-n=4", "--max-in-flight=1", "--consumer-opt=low_rdy_idle_timeout,1s", "--consumer-opt=rdy_redistribute_interval,50ms"}
	bodies := toolsBodies(4)
	for share := range slices.Chunk(bodies, 2) { // each node is known to one lookupd only
		lookupd := toolsStartLookupd(t)
		toolsStartNode(t, "--lookupd-tcp-address="+lookupd.Addr("TCP")).publish("t", share...)
		toolsAwaitListed(t, lookupd, "t")
		flags = append(flags, "--lookupd-http-address="+lookupd.Addr("HTTP"))
	}
	tail := proctest.Start(t, "nsq_tail", flags...)
	toolsWantExit(t, tail.Wait(), 0)
	toolsWantEach(t, toolsLines(tail.Stdout()), bodies)
}

func TestTailReportsARefusedSubscription(t *testing.T) {
	t.Parallel()
	node := toolsStartNode(t, "--max-channel-consumers=1")
	node.consume("nsq_tail").WaitLog("subscribed")
	second := node.consume("nsq_tail")
	toolsWantExit(t, second.Wait(), 1)
	second.WaitLog("cannot subscribe: .*E_SUB_FAILED")
}

func TestPipeFillsAChannelToItsMaxDepth(t *testing.T) {
	t.Parallel()
	node := toolsStartNode(t, "--config="+nsqtest.WriteFile(t, "[[policy]]\ntopic = 't'\nchannel = '.*'\nmax_depth = 37\n"))
	node.post("/topic/create?topic=t", "")
	node.post("/channel/create?topic=t&channel=c", "")
	bodies := toolsBodies(500)
	tool := toolsPipeIn(t, strings.NewReader(strings.Join(bodies, "\n")+"\n"), "--nsqd-tcp-address="+node.tcp)
	toolsWantExit(t, tool.Wait(), 1)
	tool.WaitLog("; 37 records published")
	toolsWantSame(t, node.take(37), bodies[:37])
}
