// Package auth decides what the holder of a secret may do. It asks the auth
// file first and then the auth servers. A TCP connection has a [Session]; an
// HTTP request goes through [Authority.Allow].
//
// No secret is ever logged or put into an error.
package auth

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"sync/atomic"

	"nsq/internal/httpapi"
)

// The refusals, with the codes that stand for them over TCP and HTTP. They are
// returned unwrapped; why a server gave no answer is logged here.
var (
	ErrAlreadySet   = errors.New("already authorized")      // E_INVALID
	ErrDisabled     = errors.New("auth is off")             // E_AUTH_DISABLED
	ErrNoSecret     = errors.New("no secret was given")     // E_AUTH_FIRST, 401
	ErrFailed       = errors.New("secret was not accepted") // E_AUTH_FAILED, 401
	ErrNoGrants     = errors.New("no authorizations found") // E_UNAUTHORIZED
	ErrUnauthorized = errors.New("not permitted")           // E_UNAUTHORIZED, 403
)

// Config holds the auth-* flags. With neither File nor Servers, auth is off.
type Config struct {
	File    string
	Servers []string        // host:port or URLs
	Method  string          // "get" or "post"
	Client  *httpapi.Client // for Servers
	Trusted []netip.Prefix  // HTTP peers that need no secret
}

// An Authority knows the identities. It is safe for concurrent use.
type Authority struct {
	cfg     Config
	log     *slog.Logger
	servers []*url.URL
	file    atomic.Pointer[identities] // nil without a file
	bearers bearerCache
}

// New checks cfg and reads the auth file. It contacts no server, so it serves
// --check-config too.
func New(cfg Config, log *slog.Logger) (*Authority, error) {
	if cfg.Method != "get" && cfg.Method != "post" {
		return nil, errors.New("--auth-http-request-method must be post or get")
	}
	a := &Authority{cfg: cfg, log: log}
	for i, address := range cfg.Servers {
		server, ok := serverURL(address)
		if !ok { // not quoted, as it may hold a password
			return nil, fmt.Errorf("--auth-http-address number %d is neither host:port nor an HTTP URL", i+1)
		}
		a.servers = append(a.servers, server)
	}
	if err := a.Reload(); err != nil {
		return nil, err
	}
	return a, nil
}

// Enabled reports whether auth is on. If it is not, or a is nil, everything is allowed.
func (a *Authority) Enabled() bool { return a != nil && (a.cfg.File != "" || len(a.servers) > 0) }

// Reload reads the auth file again, if there is one. The new grants hold at
// once, for open connections too. After an error the old ones stay in force.
func (a *Authority) Reload() error {
	if a.cfg.File == "" {
		return nil
	}
	file, err := readFile(a.cfg.File)
	if err != nil {
		return fmt.Errorf("failed to load auth file %s - %w", a.cfg.File, err)
	}
	if len(file) == 0 {
		a.log.Warn("AUTH: the auth file has no identities", "file", a.cfg.File)
	}
	a.file.Store(&file)
	return nil
}

// A Peer is what an auth server is told about a client besides its secret.
type Peer struct {
	IP         string // empty on a unix socket
	TLS        bool
	CommonName string // of the client's certificate
}

// NewPeer describes the client at a remote address. state is nil without TLS.
func NewPeer(remoteAddress string, state *tls.ConnectionState) Peer {
	p := Peer{TLS: state != nil}
	p.IP, _, _ = net.SplitHostPort(remoteAddress)
	if p.TLS && len(state.PeerCertificates) > 0 {
		p.CommonName = state.PeerCertificates[0].Subject.CommonName
	}
	return p
}
