package nsqtest

import (
	"net"
	"testing"
)

// MuteServer returns an address that takes connections and never answers.
func MuteServer(t testing.TB) string {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ln.Close() })
	return ln.Addr().String()
}
