package e2e

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"nsq/internal/proctest"
)

// toolsReadFiles returns the text of each file that matches, in order of name.
func toolsReadFiles(t *testing.T, dir, pattern string) (texts []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	toolsMust(t, err)
	for _, path := range paths {
		f, err := os.Open(path)
		toolsMust(t, err)
		defer f.Close()
		var r io.Reader = f
		if strings.HasSuffix(path, ".gz") {
			r, err = gzip.NewReader(f)
			toolsMust(t, err)
		}
		text, err := io.ReadAll(r)
		toolsMust(t, err)
		texts = append(texts, string(text))
	}
	return texts
}

func toolsAwaitFiles(t *testing.T, dir, pattern string, want ...string) {
	t.Helper()
	proctest.Eventually(t, pattern+" to hold "+strings.Join(want, "|"), func() bool {
		return slices.Equal(toolsReadFiles(t, dir, pattern), want)
	})
}

func TestWalkThrough(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lookupd := toolsStartLookupd(t)
	node := toolsStartNode(t, "--lookupd-tcp-address="+lookupd.Addr("TCP"))
	node.post("/pub?topic=test", "hello world 1")
	toolsAwaitListed(t, lookupd, "test")
	archiver := proctest.Start(t, "nsq_to_file", "--topic=test", "--output-dir="+dir, "--lookupd-http-address="+lookupd.Addr("HTTP"))
	node.post("/pub?topic=test", "hello world 2")
	node.post("/pub?topic=test", "hello world 3")

	const want = "hello world 1\nhello world 2\nhello world 3\n"
	proctest.Eventually(t, "the three lines", func() bool { // in two files, if the hour has just changed
		return strings.Join(toolsReadFiles(t, dir, "test.*.log"), "") == want
	})
	toolsWantExit(t, archiver.Stop(), 0)
	if got := strings.Join(toolsReadFiles(t, dir, "*"), ""); got != want {
		t.Errorf("the directory holds %q", got)
	}
	proctest.Eventually(t, "the messages to be finished", func() bool {
		_, c := node.stats("test")
		return c.unfinished() == 0
	})
}

func TestToFileKilledInABacklog(t *testing.T) {
	t.Parallel()
	const kills, perRun = 5, 4000
	out, work := t.TempDir(), t.TempDir()
	node := toolsStartNode(t, "--msg-timeout=1s")
	flags := []string{"--gzip", "--output-dir=" + out, "--work-dir=" + work}
	bodies := toolsBodies(kills * perRun)

	published := 0
	for backlog := range slices.Chunk(bodies, perRun) {
		node.publish("t", backlog...)
		published += perRun
		archiver := node.consume("nsq_to_file", append(flags, "--max-in-flight=10")...) // slow enough to be caught
		archiver.WaitLog("opened")
		node.await("some progress", func(c toolsChannel) bool { return c.Messages == published && c.Depth < perRun-100 })
		archiver.Kill()

		// A kill seldom lands inside a write, so make this one look as if it had.
		open, err := filepath.Glob(filepath.Join(work, "t.*.gz"))
		toolsMust(t, err)
		for _, path := range open {
			data, err := os.ReadFile(path)
			toolsMust(t, err)
			toolsMust(t, os.WriteFile(path, append(data, "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xffto"...), 0o666))
		}
	}
	archiver := node.consume("nsq_to_file", flags...)
	archiver.WaitLog("subscribed")
	node.awaitFinished(published)
	toolsWantExit(t, archiver.Stop(), 0)

	var lines []string
	for _, text := range toolsReadFiles(t, out, "*") {
		if text != "" && !strings.HasSuffix(text, "\n") {
			t.Errorf("a file ends in a torn line: %q", text[max(0, len(text)-40):])
		}
		lines = append(lines, toolsLines(text)...)
	}
	toolsWantEach(t, lines, bodies)
	toolsWantSame(t, toolsReadFiles(t, work, "*"), nil)
}

func TestToFileFinishesOnlyAfterASync(t *testing.T) {
	t.Parallel()
	out, work := t.TempDir(), t.TempDir()
	node := toolsStartNode(t, "--msg-timeout=10m")
	archiver := node.consume("nsq_to_file", "--output-dir="+out, "--work-dir="+work,
		"--filename-format=<TOPIC><REV>", "--sync-interval=1h", "--max-in-flight=20", "--rotate-size=1000")
	node.publish("t", "first")
	toolsAwaitFiles(t, work, "t-*", "first\n")
	if _, c := node.stats("t"); c.InFlight != 1 {
		t.Errorf("before any sync, the channel is %+v", c)
	}

	archiver.Signal(syscall.SIGHUP)
	node.awaitFinished(1)
	toolsAwaitFiles(t, out, "t-*", "first\n")

	node.publish("t", slices.Repeat([]string{"x"}, 17)...) // 85% of the RDY
	node.awaitFinished(18)

	long := strings.Repeat("y", 1000)
	node.publish("t", long, "last")
	archiver.WaitLog(`opened.*t-000002`)
	toolsWantExit(t, archiver.Stop(), 0)
	node.awaitFinished(20)
	toolsWantSame(t, toolsReadFiles(t, out, "*"), []string{"first\n", strings.Repeat("x\n", 17) + long + "\n", "last\n"})
}

func TestToFileSyncsInTime(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ nsqd, tool string }{
		"for the server's time-out": {"--msg-timeout=1s", "--sync-interval=1h"},
		"on the tick":               {"--msg-timeout=10m", "--sync-interval=10ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := toolsStartNode(t, tt.nsqd)
			node.publish("t", "lone")
			node.consume("nsq_to_file", "--output-dir="+t.TempDir(), "--datetime-format=", tt.tool)
			node.awaitFinished(1)
		})
	}
}

func TestToFileErrorFinishesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	toolsMust(t, os.WriteFile(filepath.Join(dir, "t"), nil, 0o666)) // where a directory must go
	node := toolsStartNode(t)
	node.publish("t", "a", "b")
	archiver := node.consume("nsq_to_file", "--output-dir="+dir, "--filename-format=<TOPIC>/log")
	toolsWantExit(t, archiver.Wait(), 1)
	archiver.WaitLog("nsq_to_file: .*not a directory")
	toolsWantEach(t, node.take(2), []string{"a", "b"})
}

func TestToFileDiscoversTopics(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lookupd := toolsStartLookupd(t)
	node := toolsStartNode(t, "--lookupd-tcp-address="+lookupd.Addr("TCP"))
	node.publish("other", "unwanted")
	node.publish("log_a", "a")
	toolsAwaitListed(t, lookupd, "log_a")
	flags := []string{
		"--output-dir=" + dir, "--filename-format=<TOPIC>.log", "--topic-pattern=^log_", "--consumer-opt=lookupd_poll_interval,50ms",
		"--lookupd-http-address=" + toolsRefusingAddr(t), "--lookupd-http-address=" + lookupd.Addr("HTTP"),
	}

	atStart := proctest.Start(t, "nsq_to_file", append(flags, "--topic-refresh=1h")...)
	toolsAwaitFiles(t, dir, "*.log", "a\n")
	toolsWantExit(t, atStart.Stop(), 0)

	proctest.Start(t, "nsq_to_file", append(flags, "--topic-refresh=50ms")...).WaitLog("subscribed")
	node.publish("log_b", "b")
	toolsAwaitFiles(t, dir, "*.log", "a\n", "b\n")
}
