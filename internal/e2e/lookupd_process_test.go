package e2e

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"nsq/internal/proctest"
)

// lookupdWithConfig starts nsqlookupd on free ports with a config file.
func lookupdWithConfig(t *testing.T, file string, args ...string) *proctest.Process {
	t.Helper()
	path := filepath.Join(t.TempDir(), "nsqlookupd.cfg")
	if err := os.WriteFile(path, []byte("tcp_address = '127.0.0.1:0'\nhttp_address = '127.0.0.1:0'\n"+file), 0o600); err != nil {
		t.Fatal(err)
	}
	return proctest.Start(t, "nsqlookupd", append([]string{"--config", path}, args...)...)
}

func TestLookupdExitCodes(t *testing.T) {
	t.Parallel()
	const fatal = `(?m)^\[nsqlookupd\] \d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d{6} FATAL: `
	for _, tc := range []struct {
		file, args     string
		code           int
		stdout, stderr string
	}{
		{file: "not TOML", args: "--version", stdout: `^nsqlookupd v1\.3\.0\+\S+ \(built w/go.+\)\n$`, stderr: "^$"},
		{args: "-h", stdout: "^$", stderr: "^Usage: nsqlookupd"},
		{args: "--verbose false", code: 2, stderr: `^unexpected argument "false".*\nUsage:`},
		{args: "--log-level=warning", code: 2, stderr: "^invalid value"},
		{file: "tombstone_lifetime = 1500", args: "--check-config", stdout: `(?m)^tombstone_lifetime = "1.5s"$`, stderr: "WARNING: .* milliseconds"},
		{args: "--check-config --inactive-producer-timeout=0", code: 1, stdout: "^$", stderr: fatal + "failed to instantiate nsqlookupd - --inactive"},
		{file: "log_levle = 'info'", code: 1, stderr: fatal + "failed to load config file .*the nearest is log_level"},
		{file: "log_level = 'loud'", code: 1, stderr: fatal + "failed parsing log_level loud"},
		{args: "--log-prefix=other --tcp-address=nowhere", code: 1, stderr: fatal + `.*listen \(nowhere\) failed`},
		{args: "--log-format=json --tcp-address=nowhere", code: 1, stderr: `"level":"FATAL"`},
	} {
		p := lookupdWithConfig(t, tc.file, strings.Fields(tc.args)...)
		if code := p.Wait(); code != tc.code || !regexp.MustCompile(tc.stdout).MatchString(p.Stdout()) || !regexp.MustCompile(tc.stderr).MatchString(p.Log()) {
			t.Errorf("%+v: exit %d, stdout %q, stderr %q", tc, code, p.Stdout(), p.Log())
		}
	}
}

func TestLookupdSignalsAndJSONLog(t *testing.T) {
	t.Parallel()
	for _, stop := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p := lookupdWithConfig(t, "log_format = 'json'")
		silent, err := net.Dial("tcp", p.Addr("TCP"))
		if err != nil {
			t.Fatal(err)
		}
		defer silent.Close()

		p.Signal(syscall.SIGHUP)
		resp, err := http.Get("http://" + p.Addr("HTTP") + "/ping")
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		p.WaitLog(`"msg":"200 GET /ping \(127`)

		if p.Signal(stop); p.Wait() != 0 {
			t.Errorf("exit %d after %v", p.Wait(), stop)
		}
		for line := range strings.Lines(p.Log()) {
			if !json.Valid([]byte(line)) {
				t.Errorf("not JSON: %q", line)
			}
		}
	}
}
