package announce

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
)

const (
	pingInterval = 15 * time.Second
	minRetry     = 50 * time.Millisecond
	maxRetry     = time.Second

	// maxQueued bounds the changes that wait for one lookupd. Beyond it the
	// connection starts again, which tells the lookupd the present state.
	maxQueued = 1 << 16
)

var errBehind = errors.New("too many changes are waiting to be sent")

// A peer is one lookupd.
type peer struct {
	announcer *Announcer
	address   string
	log       *slog.Logger
	ctx       context.Context // ends when the lookupd is no longer wanted
	stop      context.CancelFunc
	wake      chan struct{} // the queue has grown
	tried     chan struct{} // closed when the first IDENTIFY has been answered or has failed
	markTried func()

	mu          sync.Mutex // guards the fields below
	listening   bool       // changes are being queued for a connection
	queue       []command
	httpAddress string             // from its latest reply to IDENTIFY
	trust       context.Context    // ends when it fails to answer; see declared.go
	distrust    context.CancelFunc // ends trust
	probing     bool               // a query is out while it is not trusted
}

func newPeer(ctx context.Context, a *Announcer, address string) *peer {
	p := &peer{
		announcer: a,
		address:   address,
		log:       a.log.With("address", address),
		wake:      make(chan struct{}, 1),
		tried:     make(chan struct{}),
	}
	p.ctx, p.stop = context.WithCancel(ctx)
	p.trust, p.distrust = context.WithCancel(p.ctx)
	p.markTried = sync.OnceFunc(func() { close(p.tried) })
	return p
}

// run connects again and again until the peer is stopped. It warns once of
// each outage, not of each attempt.
func (p *peer) run() {
	retry, warned := minRetry, false
	for {
		began := time.Now()
		identified, err := p.converse()
		p.disconnected()
		p.markTried()
		switch {
		case p.ctx.Err() != nil:
			return
		case identified:
			p.log.Warn("LOOKUPD: connection lost; trying again", "err", err)
		case !warned:
			p.log.Warn("LOOKUPD: cannot connect; trying again", "err", err)
		default:
			p.log.Debug("LOOKUPD: still cannot connect", "err", err)
		}
		warned = true
		if identified && time.Since(began) > maxRetry {
			retry = minRetry
		}
		select {
		case <-p.ctx.Done():
			return
		case <-time.After(retry):
		}
		retry = min(2*retry, maxRetry)
	}
}

// converse makes one connection and uses it until it fails.
func (p *peer) converse() (identified bool, err error) {
	conn, err := p.announcer.dial(p.ctx, "tcp", p.address)
	if err != nil {
		return false, err
	}
	l := openLink(p.ctx, conn)
	defer l.close()
	httpAddress, err := l.identify(p.announcer.greeting)
	if err != nil {
		return false, err
	}
	p.log.Info("LOOKUPD: connected")

	// Queueing starts before the names are listed. A change may thus be sent
	// twice but is never missed, and the last word on each name is its state.
	p.identified(httpAddress)
	p.markTried()
	commands := registrations(p.announcer.cfg.Names())

	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	for err == nil {
		if err = l.send(commands); err != nil {
			break
		}
		select {
		case <-p.wake:
			commands, err = p.dequeue()
		case <-ping.C:
			commands = []command{{verb: "PING"}}
		case _, open := <-l.replies:
			if err = errUnasked; !open {
				err = l.readErr
			}
		}
	}
	return true, err
}

func registrations(names map[string][]string) []command {
	var commands []command
	for topic, channels := range names {
		if len(channels) == 0 {
			channels = []string{""}
		}
		for _, channel := range channels {
			commands = append(commands, command{"REGISTER", topic, channel})
		}
	}
	return commands
}

func (p *peer) identified(httpAddress string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listening, p.httpAddress = true, httpAddress
	p.restoreTrust()
}

func (p *peer) disconnected() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listening, p.queue = false, nil
	p.distrust()
}

func (p *peer) connected() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.listening
}

func (p *peer) enqueue(c command) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.listening:
		return
	case len(p.queue) == maxQueued:
		p.listening, p.queue = false, nil
	default:
		p.queue = append(p.queue, c)
	}
	notify(p.wake)
}

func (p *peer) dequeue() ([]command, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.listening {
		return nil, errBehind
	}
	commands := p.queue
	p.queue = nil
	return commands, nil
}
