// Package certs owns nsqd's TLS settings, and keeps its certificate current
// while it runs.
package certs

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"

	"nsq/internal/pemfile"
)

// Config holds the tls-* flags.
type Config struct {
	CertFile, KeyFile string // both or neither
	ClientAuthPolicy  string // "require" or "require-verify"; anything else asks for no certificate
	RootCAFile        string // the system's roots if empty
	MinVersion        uint16
}

var clientAuthPolicies = map[string]tls.ClientAuthType{
	"":               tls.NoClientCert,
	"require":        tls.RequireAnyClientCert,
	"require-verify": tls.RequireAndVerifyClientCert,
}

// ClientConfig returns the settings for nsqd's own requests, to auth servers.
func ClientConfig(cfg Config) (*tls.Config, error) {
	pem, err := pemfile.Read(cfg.RootCAFile)
	if err != nil {
		return nil, err
	}
	roots, err := pemfile.Roots(cfg.RootCAFile, pem)
	if err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: cfg.MinVersion, RootCAs: roots}, nil
}

// contents are what the files held when they were read.
type contents struct{ cert, key, roots string }

func (cfg Config) read() (c contents, err error) {
	var errs [3]error
	c.cert, errs[0] = pemfile.Read(cfg.CertFile)
	c.key, errs[1] = pemfile.Read(cfg.KeyFile)
	c.roots, errs[2] = pemfile.Read(cfg.RootCAFile)
	return c, cmp.Or(errs[:]...)
}

func (cfg Config) serverConfig(c contents) (*tls.Config, error) {
	if cfg.CertFile == "" || cfg.KeyFile == "" {
		return nil, errors.New("--tls-cert and --tls-key must be given together")
	}
	cert, err := tls.X509KeyPair([]byte(c.cert), []byte(c.key))
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", cfg.CertFile, cfg.KeyFile, err)
	}
	roots, err := pemfile.Roots(cfg.RootCAFile, c.roots)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{cert},
		ClientAuth:   clientAuthPolicies[cfg.ClientAuthPolicy],
		ClientCAs:    roots,
		MinVersion:   cfg.MinVersion,
	}, nil
}
