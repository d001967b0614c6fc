package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"nsq/internal/proctest"
)

func TestStatFindsNodesThroughALookupdAndStopsOnASignal(t *testing.T) {
	t.Parallel()
	lookupd := toolsStartLookupd(t)
	for _, count := range []int{3, 4} {
		n := toolsStartNode(t, "--lookupd-tcp-address="+lookupd.Addr("TCP"))
		n.post("/topic/create?topic=t", "")
		n.post("/channel/create?topic=t&channel=c", "")
		n.publish("t", toolsBodies(count)...)
		n.await("the messages to reach the channel", func(c toolsChannel) bool { return c.Depth == count })
	}
	proctest.Eventually(t, "the lookupd to list both nodes", func() bool {
		_, body := toolsRequest(t, "GET", lookupd.Addr("HTTP"), "/lookup?topic=t", "")
		return strings.Count(body, "tcp_port") == 2
	})

	const row = "      0       0 |       7       7       0     0     0 |       0       0            7       0"
	for _, stop := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM} {
		stat := proctest.Start(t, "nsq_stat", "--topic=t", "--channel=c", "--interval=10ms", "--lookupd-http-address="+lookupd.Addr("HTTP"))
		proctest.Eventually(t, "a row below the header", func() bool { return strings.Count(stat.Stdout(), "\n") > 2 })
		toolsWantSame(t, toolsLines(stat.Stdout())[2:3], []string{row})
		if stat.Signal(stop); stat.Wait() != 0 {
			t.Errorf("exit %d after %v", stat.Wait(), stop)
		}
	}
}
