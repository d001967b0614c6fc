// Package relay holds what nsq_to_http and nsq_to_nsq share: it picks a
// destination for each message, and reports how fast the destinations answer.
package relay

import (
	"log/slog"
	"sync"
	"time"

	"nsq/internal/tool"
)

// The values of --mode. Each tool gives other words a meaning of its own.
const (
	RoundRobin    = "round-robin"
	HostPool      = "hostpool"
	EpsilonGreedy = "epsilon-greedy"
)

// Options are the shared flags.
type Options struct {
	Mode        string
	StatusEvery int
}

// Flags defines --mode and --status-every. otherModes says what an unknown mode does.
func Flags(cmd *tool.Command, otherModes string) *Options {
	o := new(Options)
	cmd.StringVar(&o.Mode, "mode", HostPool, "how to pick a destination: round-robin, hostpool or epsilon-greedy; any other `word` "+otherModes)
	cmd.IntVar(&o.StatusEvery, "status-every", 250, "messages between status lines, or 0 for none")
	return o
}

// Destinations are numbered as their addresses are. They are safe for concurrent use.
type Destinations struct {
	log *slog.Logger

	mu        sync.Mutex
	pool      pool
	aggregate status
	each      []status // empty if there is one destination
}

// New returns the destinations at addrs. An unknown mode picks them in turn.
func New(opts *Options, addrs []string, log *slog.Logger) *Destinations {
	d := &Destinations{
		log:       log,
		pool:      pool{mode: opts.Mode, hosts: make([]host, len(addrs))},
		aggregate: status{name: "aggregate", every: opts.StatusEvery},
	}
	if len(addrs) > 1 {
		for _, addr := range addrs {
			d.each = append(d.each, status{name: addr, every: opts.StatusEvery})
		}
	}
	return d
}

// Pick returns the destination for the next message.
func (d *Destinations) Pick(now time.Time) int {
	if len(d.each) == 0 {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pool.pick(now)
}

// Succeeded notes that destination i has taken n messages that were sent at began.
func (d *Destinations) Succeeded(i, n int, began time.Time) {
	now := time.Now()
	took := now.Sub(began)

	d.mu.Lock()
	d.pool.hosts[i].succeed(now, took)
	lines := d.aggregate.add(nil, n, took)
	if len(d.each) > 0 {
		lines = d.each[i].add(lines, n, took)
	}
	d.mu.Unlock()

	for _, line := range lines {
		d.log.Info(line)
	}
}

// Failed notes that destination i has failed.
func (d *Destinations) Failed(i int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pool.hosts[i].fail(time.Now())
}
