package suite

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// secret is what every client presents. Only an nsqd with auth on looks at it.
const secret = "bench"

// authServer starts one that grants everything, and returns nsqd's flag for it.
func (t *trial) authServer() string {
	return "--auth-http-address=" + t.serve(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, `{"ttl":3600,"identity":"bench","authorizations":[`+
			`{"topic":".*","channels":[".*"],"permissions":["subscribe","publish"],"admin":true}]}`)
	}) + "/auth"
}

// certificate makes one, and returns nsqd's flags and the client's trust in it.
func (t *trial) certificate() ([]string, *tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, nil, err
	}
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})...)

	path := filepath.Join(t.dir, "tls.pem")
	config := &tls.Config{ServerName: "127.0.0.1", RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(both)
	return []string{"--tls-cert=" + path, "--tls-key=" + path}, config, os.WriteFile(path, both, 0o600)
}
