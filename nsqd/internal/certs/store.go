package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	pollInterval    = 2 * time.Second
	warningInterval = 24 * time.Hour
	maxNotice       = 14 * 24 * time.Hour // of a coming expiry
)

// A Store holds the server's certificate and the roots that verify clients.
// Connections that are open keep what they were made with.
type Store struct {
	cfg     Config
	log     *slog.Logger
	server  *tls.Config
	current atomic.Pointer[tls.Config]

	mu     sync.Mutex // guards the fields below, and orders reloads
	tried  contents   // the files as last read, good or bad
	warned time.Time  // of the current certificate's expiry
}

// Load reads the files. Without a certificate and a key it returns nil: TLS is
// off. An expired certificate loads, with a warning.
func Load(cfg Config, log *slog.Logger) (*Store, error) {
	if cfg.CertFile == "" && cfg.KeyFile == "" {
		return nil, nil
	}
	if _, known := clientAuthPolicies[cfg.ClientAuthPolicy]; !known {
		log.Warn("TLS: --tls-client-auth-policy is neither require nor require-verify, so no client is asked for a certificate", "policy", cfg.ClientAuthPolicy)
	}
	s := &Store{cfg: cfg, log: log}
	s.server = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return s.current.Load(), nil
	}}
	if err := s.Reload(); err != nil {
		return nil, err
	}
	return s, nil
}

// ServerConfig returns the settings for TCP upgrades and HTTPS. They follow
// every reload.
func (s *Store) ServerConfig() *tls.Config { return s.server }

// NotAfter returns when the certificate in use expires.
func (s *Store) NotAfter() time.Time { return s.leaf().NotAfter }

func (s *Store) leaf() *x509.Certificate { return s.current.Load().Certificates[0].Leaf }

// Reload reads the files again. After an error the old ones stay in use.
func (s *Store) Reload() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, err := s.cfg.read()
	if err != nil {
		return err
	}
	return s.use(c)
}

// Watch reloads the files within seconds of a change, and warns daily of a
// certificate that expires soon, until ctx ends.
func (s *Store) Watch(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.poll()
		}
	}
}

// poll compares contents, since renewal tools swap links and keep file times.
// A bad state, such as a new certificate beside the old key, is reported once.
func (s *Store) poll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnOfExpiry()
	c, err := s.cfg.read()
	if c == s.tried {
		return
	}
	s.tried = c
	if err == nil {
		err = s.use(c)
	}
	if err != nil {
		s.log.Warn("TLS: cannot use the changed files; keeping the old ones", "err", err)
		return
	}
	s.log.Info("TLS: loaded the changed files", "expires", s.NotAfter())
}

func (s *Store) use(c contents) error {
	s.tried = c
	config, err := s.cfg.serverConfig(c)
	if err != nil {
		return err
	}
	s.current.Store(config)
	s.warned = time.Time{}
	s.warnOfExpiry()
	return nil
}

// warnOfExpiry speaks up in the last tenth of a certificate's life, by when any
// automatic renewal is overdue.
func (s *Store) warnOfExpiry() {
	leaf, now := s.leaf(), time.Now()
	left := leaf.NotAfter.Sub(now)
	justExpired := left < 0 && !s.warned.After(leaf.NotAfter)
	if left > min(leaf.NotAfter.Sub(leaf.NotBefore)/10, maxNotice) || now.Sub(s.warned) < warningInterval && !justExpired {
		return
	}
	s.warned = now
	message := "TLS: certificate expires soon"
	if left < 0 {
		message = "TLS: certificate has expired"
	}
	s.log.Warn(message, "file", s.cfg.CertFile, "expires", leaf.NotAfter)
}
