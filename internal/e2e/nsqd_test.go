package e2e

import (
	"slices"
	"testing"

	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
)

// An nsqdProcess is a running nsqd and a client of its HTTP port.
type nsqdProcess struct {
	*proctest.Process
	nsqtest.API
	t    *testing.T
	tcp  string
	args []string
}

// nsqdArgs puts nsqd on free ports and in a new directory, unless flags say otherwise.
func nsqdArgs(t *testing.T, flags ...string) []string {
	return append([]string{
		"--tcp-address=127.0.0.1:0", "--http-address=127.0.0.1:0", "--https-address=127.0.0.1:0",
		"--broadcast-address=127.0.0.1", "--data-path=" + t.TempDir(),
	}, flags...)
}

// nsqdStart starts an nsqd and waits until it serves.
func nsqdStart(t *testing.T, flags ...string) *nsqdProcess {
	t.Helper()
	args := nsqdArgs(t, flags...)
	p := proctest.Start(t, "nsqd", args...)
	return &nsqdProcess{p, nsqtest.NewAPI(t, p.Addr("HTTP"), nil), t, p.Addr("TCP"), args}
}

// restart starts another process on the data of one that has ended.
func (n *nsqdProcess) restart(flags ...string) *nsqdProcess {
	n.t.Helper()
	return nsqdStart(n.t, slices.Concat(n.args, flags)...)
}

// wantCleanExit waits for the process to end.
func (n *nsqdProcess) wantCleanExit() {
	n.t.Helper()
	if code := n.Wait(); code != 0 {
		n.t.Errorf("exit code %d", code)
	}
	n.WaitLog(`NSQ: bye("})?\n$`)
}
