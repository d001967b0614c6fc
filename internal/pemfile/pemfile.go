// Package pemfile reads certificates and keys as editors save them.
package pemfile

import (
	"crypto/x509"
	"fmt"
	"os"
	"strings"
)

// Read returns the text of a file, which is empty if path is.
func Read(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	data, err := os.ReadFile(path)
	return strings.TrimPrefix(string(data), "\ufeff"), err // a byte-order mark would hide the first PEM block
}

// Roots returns the certificates in the text of the file at path. If path is
// empty it returns nil, which to crypto/tls means the system's.
func Roots(path, text string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}
