package resolve

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestExpandFollowsTheName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ips, failure := []string{"::1", "127.0.0.2"}, error(nil)
		r := Resolver{LookupHost: func(_ context.Context, host string) ([]string, error) {
			if host != "lookupd" {
				t.Errorf("looked up %q", host)
			}
			return ips, failure
		}}
		expect := func(want string, wantErr error) {
			t.Helper()
			got, err := r.Expand(t.Context(), "plain:1", "dns+lookupd:2", "127.0.0.2:2", "plain:1")
			if strings.Join(got, " ") != want || !errors.Is(err, wantErr) {
				t.Errorf("got %v, %v; want %s, %v", got, err, want, wantErr)
			}
		}
		expect("plain:1 127.0.0.2:2 [::1]:2", nil)

		ips = []string{"127.0.0.3"}
		expect("plain:1 127.0.0.2:2 [::1]:2", nil)
		time.Sleep(MaxAge)
		expect("plain:1 127.0.0.3:2 127.0.0.2:2", nil)

		ips, failure = nil, errors.New("server misbehaving")
		time.Sleep(MaxAge)
		expect("plain:1 127.0.0.3:2 127.0.0.2:2", failure)
	})
}

func TestCheck(t *testing.T) {
	for address, valid := range map[string]bool{
		"host:1": true, ":1": true, "[::1]:1": true, "dns+host:1": true,
		"": false, "host": false, "host:": false, "dns+host": false, "dns+:1": false, "http://host:1": false,
	} {
		if err := Check(address); (err == nil) != valid {
			t.Errorf("Check(%q) = %v", address, err)
		}
	}
}
