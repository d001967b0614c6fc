// Package certtest makes certificates for tests.
//
//	ca := certtest.NewCA(t)
//	server := ca.Issue("nsqd") // --tls-cert=server.CertFile --tls-key=server.KeyFile --tls-root-ca-file=ca.File
//	client := &tls.Config{RootCAs: ca.Pool, Certificates: []tls.Certificate{ca.Issue("billing").TLS}}
package certtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const year = 365 * 24 * time.Hour

// A CA is a certificate authority that lasts as long as its test.
type CA struct {
	File string // its certificate, as PEM
	Pool *x509.CertPool

	t    testing.TB
	root tls.Certificate
}

// A Cert is a certificate and its key, in memory and as PEM files.
type Cert struct {
	CertFile, KeyFile string
	TLS               tls.Certificate
}

// NewCA returns a new authority.
func NewCA(t testing.TB) *CA {
	t.Helper()
	ca := &CA{t: t, Pool: x509.NewCertPool()}
	root := ca.sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "test CA"},
		NotAfter:              time.Now().Add(year),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	})
	ca.File, ca.root = root.CertFile, root.TLS
	ca.Pool.AddCert(root.TLS.Leaf)
	return ca
}

// Issue returns a certificate for a client, or for a server on loopback.
func (ca *CA) Issue(commonName string) Cert {
	ca.t.Helper()
	return ca.IssueUntil(commonName, time.Now().Add(year))
}

// IssueUntil is Issue with a chosen expiry, which may be up to a year ago.
func (ca *CA) IssueUntil(commonName string, notAfter time.Time) Cert {
	ca.t.Helper()
	return ca.sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: commonName},
		NotAfter:    notAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	})
}

// sign gives template a new key and signs it, with that key if there is no root yet.
func (ca *CA) sign(template *x509.Certificate) Cert {
	ca.t.Helper()
	template.NotBefore = time.Now().Add(-year)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ca.must(err)
	parent, signer := ca.root.Leaf, ca.root.PrivateKey
	if parent == nil {
		parent, signer = template, key
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	ca.must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	ca.must(err)

	dir := ca.t.TempDir()
	c := Cert{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	ca.must(os.WriteFile(c.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	ca.must(os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	c.TLS, err = tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	ca.must(err)
	return c
}

func (ca *CA) must(err error) {
	ca.t.Helper()
	if err != nil {
		ca.t.Fatal(err)
	}
}
