package auth

import (
	"crypto/sha256"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// maxBearers bounds the answers of auth servers that are kept for HTTP clients.
const maxBearers = 4096

// Allow judges an HTTP request by its "Authorization: Bearer" secret. It returns
// nil, [ErrNoSecret], [ErrFailed] or [ErrUnauthorized]. With auth off, or for a
// trusted peer, it is always nil. A server's answer is kept for its ttl.
func (a *Authority) Allow(req *http.Request, action Action, topic, channel string) error {
	if !a.Enabled() || a.trusts(req.RemoteAddr) {
		return nil
	}
	scheme, secret, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	secret = strings.TrimLeft(secret, " ")
	if !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return ErrNoSecret
	}
	r, err := a.bearerRights(req, secret)
	if err == nil && !r.allow(action, topic, channel) {
		return ErrUnauthorized
	}
	return err
}

func (a *Authority) trusts(remoteAddress string) bool {
	if len(a.cfg.Trusted) == 0 {
		return false
	}
	remote, err := netip.ParseAddrPort(remoteAddress)
	ip := remote.Addr().Unmap().WithZone("")
	return err == nil && slices.ContainsFunc(a.cfg.Trusted, func(p netip.Prefix) bool { return p.Contains(ip) })
}

func (a *Authority) bearerRights(req *http.Request, secret string) (*rights, error) {
	d := sha256.Sum256([]byte(secret))
	if r := a.file.Load().find(d); r != nil {
		return r, nil
	}
	key := bearer{d, NewPeer(req.RemoteAddr, req.TLS)}
	if r := a.bearers.get(key); r != nil && !r.expired() {
		return r, nil
	}
	r, err := a.askServers(req.Context(), key.peer, secret)
	if err == nil {
		a.bearers.put(key, r)
	}
	return r, err
}

// A bearer is everything that a server's answer can depend on.
type bearer struct {
	secret digest
	peer   Peer
}

// A bearerCache holds only valid answers, so wrong secrets cannot crowd out
// right ones.
type bearerCache struct {
	mu      sync.RWMutex // guards answers
	answers map[bearer]*rights
}

func (c *bearerCache) get(key bearer) *rights {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.answers[key]
}

func (c *bearerCache) put(key bearer, r *rights) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers = make(map[bearer]*rights)
	}
	if len(c.answers) >= maxBearers {
		for random := range c.answers {
			delete(c.answers, random)
			break
		}
	}
	c.answers[key] = r
}
