package announce

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/httpapi"
	"nsq/internal/logging"
	"nsq/internal/lookupwire"
	"nsq/internal/proctest"
	"nsq/internal/resolve"
)

// A fakeLookupd records the commands of its latest connection.
type fakeLookupd struct {
	mu       sync.Mutex
	identity string        // its reply to IDENTIFY
	delay    time.Duration // before each reply
	down     bool
	hung     bool // it reads but never replies
	conn     net.Conn
	dials    int
	heard    []string
}

func (l *fakeLookupd) with(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func (l *fakeLookupd) dial() (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dials++; l.down {
		return nil, errors.New("connection refused")
	}
	near, far := net.Pipe()
	l.conn, l.heard = far, nil
	go l.serve(far)
	return near, nil
}

func (l *fakeLookupd) serve(conn net.Conn) {
	defer l.with(func() {
		if l.conn == conn {
			l.conn = nil
		}
	})
	r := bufio.NewReaderSize(conn, 64<<10)
	for {
		line, err := r.ReadString('\n')
		if err != nil {
			return
		}
		l.mu.Lock()
		reply, identity, delay, hung := "OK", l.identity, l.delay, l.hung
		l.mu.Unlock()
		if line == "  V1IDENTIFY\n" {
			body, _ := lookupwire.ReadBlock(r)
			line, reply = "IDENTIFY "+string(body), identity
		}
		l.with(func() { l.heard = append(l.heard, strings.TrimSpace(line)) })
		if !hung {
			time.Sleep(delay)
			conn.Write(lookupwire.AppendBlock(nil, reply))
		}
	}
}

// take returns the commands heard since the last take.
func (l *fakeLookupd) take() (heard []string) {
	l.with(func() { heard, l.heard = l.heard, nil })
	return heard
}

// A node is an announcer with its names and its lookupds.
type node struct {
	*Announcer
	t        *testing.T
	log      proctest.Buffer
	lookupds map[string]*fakeLookupd

	mu    sync.Mutex
	names map[string][]string
}

const identify = `IDENTIFY {"broadcast_address":"node","hostname":"h","http_port":2,"tcp_port":1,"version":"v","topology_zone":"z","topology_region":""}`

func newNode(t *testing.T, addresses ...string) *node {
	n := &node{t: t, names: map[string][]string{"t": nil}, lookupds: make(map[string]*fakeLookupd)}
	for _, address := range []string{"a:1", "b:1", "c:1"} {
		n.lookupds[address] = &fakeLookupd{identity: "{}"}
	}
	var err error
	n.Announcer, err = New(Config{
		Addresses: addresses,
		Self: lookupwire.Producer{
			Daemon:       lookupwire.Daemon{BroadcastAddress: "node", Hostname: "h", TCPPort: 1, HTTPPort: 2, Version: "v"},
			TopologyZone: "z",
		},
		Client: httpapi.NewClient(httpapi.ClientConfig{}),
		Names: func() map[string][]string {
			n.mu.Lock()
			defer n.mu.Unlock()
			return maps.Clone(n.names)
		},
	}, logging.New(&n.log, logging.Text, "", logging.Info).Logger)
	if err != nil {
		t.Fatal(err)
	}
	n.dial = func(_ context.Context, _, address string) (net.Conn, error) { return n.lookupds[address].dial() }
	return n
}

// start runs the announcer until stop is called or the test ends.
func (n *node) start() (stop func()) {
	ctx, cancel := context.WithCancel(n.t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { n.Run(ctx) })
	stop = func() {
		cancel()
		wg.Wait()
	}
	n.t.Cleanup(stop)
	return stop
}

// create and remove announce under the lock that Names takes, as the broker does.
func (n *node) create(topic string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names[topic] = nil
	n.Created(topic, "")
}

func (n *node) remove(topic string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.names, topic)
	n.Deleted(topic, "")
}

// expect checks what a lookupd has heard, without letting any time pass.
func (n *node) expect(address string, want ...string) {
	n.t.Helper()
	synctest.Wait()
	if got := n.lookupds[address].take(); !slices.Equal(got, want) {
		n.t.Errorf("%s heard %.200q, want %q", address, got[:min(len(got), 10)], want)
	}
}

func (n *node) expectConnected(want string) {
	n.t.Helper()
	synctest.Wait()
	var open []string
	for address, l := range n.lookupds {
		l.with(func() {
			if l.conn != nil {
				open = append(open, address)
			}
		})
	}
	reported := n.Connected()
	maps.DeleteFunc(reported, func(_ string, connected bool) bool { return !connected })
	if slices.Sort(open); strings.Join(open, " ") != want || !slices.Equal(open, slices.Sorted(maps.Keys(reported))) {
		n.t.Errorf("connected to %v and reporting %v, want %q", open, reported, want)
	}
}

func TestConversation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, "a:1", "a:1")
		n.names["t"] = []string{"c", "d#ephemeral"}
		stop := n.start()
		n.expect("a:1", identify, "REGISTER t c", "REGISTER t d#ephemeral")

		n.Deleted("t", "c")
		n.remove("t")
		n.create("t")
		n.Created("t", "c")
		n.expect("a:1", "UNREGISTER t c", "UNREGISTER t", "REGISTER t", "REGISTER t c")

		time.Sleep(2 * pingInterval)
		n.expect("a:1", "PING", "PING")

		stop()
		n.create("late")
		n.expect("a:1")
		n.expectConnected("")
	})
}

func TestHangingLookupdDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, "a:1", "b:1")
		n.start()
		n.expect("b:1", identify, "REGISTER t")
		a := n.lookupds["a:1"]
		a.with(func() { a.hung = true })
		for i := range 20 {
			topic := fmt.Sprint("topic", i)
			n.create(topic)
			n.expect("b:1", "REGISTER "+topic)
			n.remove(topic)
			n.expect("b:1", "UNREGISTER "+topic)
			time.Sleep(310 * time.Millisecond)
		}

		a.with(func() { a.hung = false })
		time.Sleep(3 * time.Second)
		n.expect("a:1", identify, "REGISTER t")
	})
}

func TestBackWithinThreeSecondsOfARestart(t *testing.T) {
	for _, outage := range []time.Duration{0, time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			n := newNode(t, "a:1")
			n.start()
			n.expect("a:1", identify, "REGISTER t")
			a := n.lookupds["a:1"]
			a.with(func() { a.down = true; a.conn.Close() })
			n.expectConnected("")
			n.remove("t")
			n.create("u")
			time.Sleep(outage)

			a.with(func() { a.down = false })
			time.Sleep(3 * time.Second)
			n.expect("a:1", identify, "REGISTER u")
			if got := strings.Count(n.log.String(), "WARNING"); got != 1 {
				t.Errorf("an outage of %v took %d warnings", outage, got)
			}
		})
	}
}

func TestRefusedIdentifyIsLoggedAndRetriedCalmly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, "a:1")
		a := n.lookupds["a:1"]
		a.identity = "E_BAD_BODY IDENTIFY missing fields"
		stop := n.start()
		time.Sleep(time.Minute)
		stop()
		n.expect("a:1", identify)
		if !strings.Contains(n.log.String(), "missing fields") || a.dials > 70 {
			t.Errorf("%d dials, and logged:\n%s", a.dials, n.log.String())
		}
	})
}

func TestSlowLookupdGetsTheStateInsteadOfEveryChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, "a:1")
		a := n.lookupds["a:1"]
		a.delay = ioTimeout / 2
		n.start()
		time.Sleep(a.delay * 3 / 2) // it is busy with the first REGISTER
		for range maxQueued {
			n.create("brief")
			n.remove("brief")
		}
		time.Sleep(5 * time.Second)
		n.expect("a:1", identify, "REGISTER t")
	})
}

func TestAddressesChangeAtRunTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, "a:1", "b:1")
		n.start()
		n.expect("b:1", identify, "REGISTER t")

		if err := n.SetAddresses([]string{"b:1", "c:1"}); err != nil {
			t.Fatal(err)
		}
		n.expectConnected("b:1 c:1")
		n.expect("b:1")
		n.expect("c:1", identify, "REGISTER t")

		if err := n.SetAddresses([]string{"a:1", "no port"}); err == nil || !slices.Equal(n.Addresses(), []string{"b:1", "c:1"}) {
			t.Errorf("got %v, and now has %v", err, n.Addresses())
		}
		n.expectConnected("b:1 c:1")
	})
}

func TestDNSNameIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, "dns+lookupds:1", "c:1")
		answers := make(chan []string, 1)
		n.resolver.LookupHost = func(ctx context.Context, _ string) ([]string, error) {
			select {
			case hosts := <-answers:
				return hosts, nil
			case <-ctx.Done():
				return nil, io.ErrNoProgress
			}
		}
		n.start()
		n.expectConnected("c:1")
		answers <- []string{"a"}
		n.expectConnected("a:1 c:1")

		answers <- []string{"b"}
		time.Sleep(resolve.MaxAge)
		n.expectConnected("b:1 c:1")

		time.Sleep(time.Minute) // with no answer
		n.expectConnected("b:1 c:1")
	})
}
