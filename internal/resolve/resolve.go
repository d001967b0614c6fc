// Package resolve expands addresses written dns+host:port, which stand for
// every address that the name has, as that changes.
package resolve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// MaxAge is how long an answer, or a failure, is used before asking again.
	MaxAge = 5 * time.Second

	prefix        = "dns+"
	lookupTimeout = 2 * time.Second
)

// Dynamic reports whether address is written dns+host:port.
func Dynamic(address string) bool { return strings.HasPrefix(address, prefix) }

// Check reports an address that is neither host:port nor dns+host:port. It
// looks nothing up.
func Check(address string) error {
	host, port, err := net.SplitHostPort(strings.TrimPrefix(address, prefix))
	if err != nil || port == "" || host == "" && Dynamic(address) {
		return fmt.Errorf("address %q is neither host:port nor dns+host:port", address)
	}
	return nil
}

// A Resolver expands addresses and remembers the answers. The zero value is
// ready for concurrent use.
type Resolver struct {
	// LookupHost replaces the system's resolver if it is set.
	LookupHost func(ctx context.Context, host string) ([]string, error)

	mu      sync.Mutex // guards answers
	answers map[string]answer
}

type answer struct {
	asked     time.Time
	addresses []string
	err       error
}

// Expand returns addresses without repeats, each dns+ one replaced by an
// ip:port for every address of its name. It is cheap enough to call per request.
//
// A name that cannot be looked up keeps the addresses that it last had, so the
// list is of use even when there is an error.
func (r *Resolver) Expand(ctx context.Context, addresses ...string) ([]string, error) {
	var (
		all  []string
		errs []error
	)
	for _, address := range addresses {
		found := answer{addresses: []string{address}}
		if Dynamic(address) {
			found = r.answer(ctx, address)
		}
		errs = append(errs, found.err)
		for _, a := range found.addresses {
			if !slices.Contains(all, a) {
				all = append(all, a)
			}
		}
	}
	return all, errors.Join(errs...)
}

func (r *Resolver) answer(ctx context.Context, address string) answer {
	r.mu.Lock()
	a, known := r.answers[address]
	r.mu.Unlock()
	if known && time.Since(a.asked) < MaxAge {
		return a
	}

	a.asked = time.Now()
	found, err := r.lookup(ctx, strings.TrimPrefix(address, prefix))
	if a.err = err; err == nil {
		a.addresses = found
	} else if ctx.Err() != nil {
		return a // says nothing about the name
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers == nil {
		r.answers = make(map[string]answer)
	}
	r.answers[address] = a
	return a
}

func (r *Resolver) lookup(ctx context.Context, hostPort string) ([]string, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	lookupHost := r.LookupHost
	if lookupHost == nil {
		lookupHost = net.DefaultResolver.LookupHost
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, err := lookupHost(ctx, host)
	var addresses []string
	for _, ip := range slices.Sorted(slices.Values(ips)) {
		addresses = append(addresses, net.JoinHostPort(ip, port))
	}
	return addresses, err
}
