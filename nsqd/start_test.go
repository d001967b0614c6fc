package nsqd_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"nsq/internal/config"
	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
	"nsq/nsqd"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A node is an nsqd in the test's own process.
type node struct {
	*nsqd.Node
	nsqtest.API
	t    *testing.T
	tcp  string
	log  *proctest.Buffer
	wait func() error // for Run's result
	stop func()
}

// options returns what the flags give, on free ports and in a new directory
// unless they say otherwise.
func options(t *testing.T, flags ...string) *nsqd.Options {
	t.Helper()
	opts := nsqd.NewOptions()
	opts.TCPAddress, opts.HTTPAddress, opts.HTTPSAddress = "127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0"
	opts.BroadcastAddress, opts.DataPath, opts.LogOutput = "127.0.0.1", t.TempDir(), new(proctest.Buffer)
	if _, err := config.Load(opts, flags); err != nil {
		t.Fatal(err)
	}
	return opts
}

// start runs a node until the test ends.
func start(t *testing.T, flags ...string) *node {
	t.Helper()
	return startWith(t, options(t, flags...), func(*nsqd.Node) {})
}

func startWith(t *testing.T, opts *nsqd.Options, beforeRun func(*nsqd.Node)) *node {
	t.Helper()
	inner, err := nsqd.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	beforeRun(inner)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- inner.Run(ctx) }()

	n := &node{Node: inner, t: t, tcp: inner.TCPAddr().String(), log: opts.LogOutput.(*proctest.Buffer)}
	n.wait = sync.OnceValue(func() error { return <-ended })
	n.stop = func() {
		cancel()
		if err := n.wait(); err != nil {
			t.Errorf("Run: %v", err)
		}
	}
	t.Cleanup(func() {
		if n.stop(); t.Failed() {
			t.Logf("log:\n%s", n.log)
		}
	})
	if addr := inner.HTTPAddr(); addr != nil {
		n.API = nsqtest.NewAPI(t, addr.String(), nil)
	}
	return n
}

func (n *node) dial() *nsqtest.Conn {
	n.t.Helper()
	return nsqtest.Dial(n.t, n.tcp)
}

func (n *node) awaitLog(text string) {
	n.t.Helper()
	proctest.Eventually(n.t, "the log to say "+text, func() bool { return strings.Contains(n.log.String(), text) })
}
