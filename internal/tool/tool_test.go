package tool

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nsqio/go-nsq"

	"nsq/internal/version"
)

func TestExitCodesAndOutput(t *testing.T) {
	tests := []struct {
		args           string
		code           int
		stdout, stderr string // how each starts
	}{
		{"", 0, "", ""},
		{"-h", 0, "demo shows a flag.\n\nExample:\n  demo --fail\n", ""},
		{"--version", 0, "demo v" + version.Number + "\n", ""},
		{"--fail", 1, "", "demo: as asked\n"},
		{"--nope", 2, "", "demo: flag provided but not defined: -nope (see demo -h)\n"},
		{"--fail=perhaps", 2, "", "demo: invalid boolean value"},
		{"stray --fail", 0, "", `demo: ignoring "stray"`},
		{"--opt=read_timeout,1s", 2, "", "demo: --opt: HeartbeatInterval 30s must be less than ReadTimeout 1s"},
	}
	for _, tt := range tests {
		var stdout, stderr strings.Builder
		cmd := New("demo", "shows a flag.", "demo --fail")
		cmd.stdout, cmd.stderr = &stdout, &stderr
		fail := cmd.Bool("fail", false, "")
		cmd.ClientOptions("opt", "", nsq.NewConfig())
		code := cmd.Main(strings.Fields(tt.args), func(context.Context) error {
			if *fail {
				return errors.New("as asked")
			}
			return nil
		})
		starts := func(got, want string) bool { return strings.HasPrefix(got, want) && (want == "") == (got == "") }
		if code != tt.code || !starts(stdout.String(), tt.stdout) || !starts(stderr.String(), tt.stderr) || strings.Count(stderr.String(), "\n") > 1 {
			t.Errorf("%q: exit %d, stdout %q, stderr %q; want %d, %q, %q", tt.args, code, &stdout, &stderr, tt.code, tt.stdout, tt.stderr)
		}
	}
}

func TestClientOptions(t *testing.T) {
	config := nsq.NewConfig()
	cmd := New("demo", "", "")
	cmd.ClientOptions("opt", "", config)
	err := cmd.parse([]string{"--opt=snappy", "--opt=dial-timeout,3s", "--opt=auth_secret,a,b", "--opt=user_agent,mine", "--opt=tls_min_version,tls1.2"})
	if err != nil {
		t.Fatal(err)
	}
	if !config.Snappy || config.DialTimeout != 3*time.Second || config.AuthSecret != "a,b" || config.TlsConfig.MaxVersion != 0 {
		t.Errorf("options were not applied: %+v", config)
	}
	if want := "demo/" + version.Number + " go-nsq/" + nsq.VERSION; config.UserAgent != want {
		t.Errorf("user agent %q, want %q", config.UserAgent, want)
	}
}

func TestBadClientOptionsAreErrors(t *testing.T) {
	for _, option := range []string{
		"", ",true", "nope,1", "dial_timeout,5", "read_timeout,1h", "sample_rate,100", "sample_rate,4294967297",
		"max-attempts,65536", "max_attempts", "backoff_strategy,linear", "tls_cert", "tls_config,x", "local_addr", "auth_secret",
	} {
		if setOption(nsq.NewConfig(), option) == nil {
			t.Errorf("%q was accepted", option)
		}
	}
}

func TestCheckAddresses(t *testing.T) {
	for addr, ok := range map[string]bool{
		"host:4150": true, "[::1]:4150": true, ":4150": true, "httpd:4151": true,
		"host": false, "host:": false, "http://host": false, "http://host:4150": false, "": false,
	} {
		if err := CheckAddresses("addr", []string{addr}); (err == nil) != ok {
			t.Errorf("%q: %v", addr, err)
		}
	}
}
