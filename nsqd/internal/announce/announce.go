// Package announce is nsqd's side of discovery. It keeps every nsqlookupd told
// of the node's topics and channels, and asks them which channels a new topic
// should start with. Each lookupd has its own goroutine and queue, so one that
// is down or hangs delays no other.
//
// Lock order: the broker's locks, Announcer.mu, peer.mu.
package announce

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"nsq/internal/httpapi"
	"nsq/internal/lookupwire"
	"nsq/internal/protocol"
	"nsq/internal/resolve"
)

// Config describes the node and its lookupds.
type Config struct {
	Addresses []string            // host:port or dns+host:port
	Self      lookupwire.Producer // with the broadcast ports resolved
	Client    *httpapi.Client     // for DeclaredChannels

	// Names returns the channels of every topic. Run's goroutines call it, with
	// no lock held, whenever one of them has connected.
	Names func() map[string][]string
}

// An Announcer talks to the lookupds. It is safe for concurrent use, also
// before and after Run.
type Announcer struct {
	cfg      Config
	log      *slog.Logger
	greeting []byte // the magic and IDENTIFY
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	resolver resolve.Resolver
	changed  chan struct{} // the addresses have
	settled  chan struct{} // closed once each lookupd has been tried
	tasks    sync.WaitGroup

	mu        sync.RWMutex // guards the fields below
	addresses []string
	peers     map[string]*peer // by host:port; empty unless Run is running
}

// New returns an announcer. It fails only as [CheckAddresses] does.
func New(cfg Config, log *slog.Logger) (*Announcer, error) {
	self, _ := json.Marshal(cfg.Self) // strings and integers always encode
	dialer := net.Dialer{
		Timeout: ioTimeout,
		// A rebooted host closes nothing, but it answers a probe with a reset.
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: time.Second, Interval: time.Second, Count: 15},
	}
	a := &Announcer{
		cfg:      cfg,
		log:      log,
		greeting: lookupwire.AppendBlock([]byte(protocol.MagicV1+"IDENTIFY\n"), self),
		dial:     dialer.DialContext,
		changed:  make(chan struct{}, 1),
		settled:  make(chan struct{}),
		peers:    make(map[string]*peer),
	}
	if err := a.SetAddresses(cfg.Addresses); err != nil {
		return nil, err
	}
	return a, nil
}

// CheckAddresses reports an address that is neither host:port nor dns+host:port.
func CheckAddresses(addresses []string) error {
	for _, address := range addresses {
		if err := resolve.Check(address); err != nil {
			return err
		}
	}
	return nil
}

// Addresses returns the lookupds as they were given, and never nil.
func (a *Announcer) Addresses() []string {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return append([]string{}, a.addresses...)
}

// SetAddresses connects to the lookupds that are new, leaves those that are no
// longer listed, and does not disturb the rest. After an error nothing changes.
func (a *Announcer) SetAddresses(addresses []string) error {
	if err := CheckAddresses(addresses); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.addresses = slices.Clone(addresses)
	notify(a.changed)
	return nil
}

// Connected reports for each lookupd's host:port whether it is being kept told.
func (a *Announcer) Connected() map[string]bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	connected := make(map[string]bool)
	for address, p := range a.peers {
		connected[address] = p.connected()
	}
	return connected
}

// Created announces a channel, or the topic if channel is "". It never blocks
// or calls Names, so it may be called under the lock that Names takes. Each
// lookupd hears of changes in the order of the calls.
func (a *Announcer) Created(topic, channel string) { a.broadcast(command{"REGISTER", topic, channel}) }

// Deleted is the opposite of Created.
func (a *Announcer) Deleted(topic, channel string) {
	a.broadcast(command{"UNREGISTER", topic, channel})
}

func (a *Announcer) broadcast(c command) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for _, p := range a.peers {
		p.enqueue(c)
	}
}

// Run keeps the connections until ctx ends, and then closes them. Call it once.
func (a *Announcer) Run(ctx context.Context) {
	defer a.tasks.Wait()
	defer a.keepOnly(nil)

	refresh := time.NewTicker(resolve.MaxAge)
	defer refresh.Stop()
	settle := sync.OnceFunc(a.settle)
	lastErr := ""
	for {
		addresses := a.Addresses()
		a.add(ctx, slices.DeleteFunc(slices.Clone(addresses), resolve.Dynamic)) // these need not wait for DNS
		wanted, err := a.resolver.Expand(ctx, addresses...)
		if err == nil {
			lastErr = ""
		} else if ctx.Err() == nil && err.Error() != lastErr {
			lastErr = err.Error()
			a.log.Warn("LOOKUPD: cannot look up a name; keeping its last addresses", "err", err)
		}
		a.add(ctx, wanted)
		a.keepOnly(wanted)
		settle()

		select {
		case <-ctx.Done():
			return
		case <-a.changed:
		case <-refresh.C:
		}
	}
}

func (a *Announcer) add(ctx context.Context, addresses []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, address := range addresses {
		if a.peers[address] == nil {
			p := newPeer(ctx, a, address)
			a.peers[address] = p
			a.tasks.Go(p.run)
		}
	}
}

func (a *Announcer) keepOnly(addresses []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for address, p := range a.peers {
		if !slices.Contains(addresses, address) {
			p.stop()
			delete(a.peers, address)
		}
	}
}

// settle closes a.settled once the present peers have each been tried.
func (a *Announcer) settle() {
	a.mu.RLock()
	defer a.mu.RUnlock()
	peers := slices.Collect(maps.Values(a.peers))
	a.tasks.Go(func() {
		for _, p := range peers {
			<-p.tried
		}
		close(a.settled)
	})
}

// notify wakes the receiver of c, which has room for one, without waiting.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
