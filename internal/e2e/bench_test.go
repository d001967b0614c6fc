package e2e

import (
	"testing"
	"time"

	"nsq/internal/proctest"
)

func benchStart(t *testing.T, n *toolsNode, program string, flags ...string) *proctest.Process {
	t.Helper()
	return proctest.Start(t, "bench/"+program, append(flags, "--nsqd-tcp-address="+n.tcp)...)
}

func benchDeadline(at time.Time) string { return "--deadline=" + at.UTC().Format(time.DateTime) }

func TestBenchWriterFillsAndReaderDrains(t *testing.T) {
	t.Parallel()
	const figures = `duration: \S+ - [\d.]+mb/s - [1-9][\d.]*ops/s - [\d.]+us/op\n$`
	n := toolsStartNode(t)
	n.post("/topic/create?topic=t", "")
	n.post("/channel/create?topic=t&channel=c", "")

	proctest.Build(t, "bench/bench_writer")
	start := time.Now().Add(2 * time.Second).Truncate(time.Second)
	writer := benchStart(t, n, "bench_writer", "--topic=t", "--runfor=1h", "--max-messages=400", benchDeadline(start))
	toolsWantExit(t, writer.Wait(), 0)
	writer.WaitLog(figures)
	if published, _ := n.stats("t"); published != 400 || time.Now().Before(start) {
		t.Errorf("published %d of 400 by %s, with a start at %s", published, time.Now(), start)
	}

	reader := benchStart(t, n, "bench_reader", "--topic=t", "--channel=c", "--runfor=1h", "--deadline=2020-01-02 03:04:05")
	toolsWantExit(t, reader.Wait(), 0)
	reader.WaitLog(`--deadline 2020-01-02 03:04:05 .* ago; starting now\n.*` + figures)
	proctest.Eventually(t, "the channel to be empty", func() bool {
		_, c := n.stats("t")
		return c.unfinished() == 0
	})

	// With nothing to read, only --runfor ends it.
	toolsWantExit(t, benchStart(t, n, "bench_reader", "--topic=t", "--channel=c", "--runfor=10ms").Wait(), 0)
}

func TestBenchProgramsWaitConnectedForTheirDeadline(t *testing.T) {
	t.Parallel()
	n := toolsStartNode(t)
	var waiting []*proctest.Process
	for _, program := range []string{"bench_writer", "bench_reader"} {
		p := benchStart(t, n, program, "--topic=t", benchDeadline(time.Now().Add(time.Hour)))
		p.WaitLog(`sleeping until .* UTC \(\S+\)`)
		waiting = append(waiting, p)
	}
	if published, _ := n.stats("t"); published != 0 {
		t.Errorf("%d messages are published before the deadline", published)
	}
	n.Kill()
	for _, p := range waiting {
		toolsWantExit(t, p.Wait(), 1)
	}
}

func TestBenchChannelsFinishesOnEachTopic(t *testing.T) {
	t.Parallel()
	n := toolsStartNode(t)
	p := benchStart(t, n, "bench_channels", "--num=3")
	for _, topic := range []string{"t0", "t1", "t2"} {
		n.publish(topic, "a", "b")
		proctest.Eventually(t, topic+"'s messages to be finished", func() bool {
			_, c := n.stats(topic)
			return c.Messages == 2 && c.unfinished() == 0
		})
	}
	if output := p.Stdout() + p.Log(); output != "" {
		t.Errorf("it printed %q", output)
	}
	n.Kill()
	toolsWantExit(t, p.Wait(), 1)
}
