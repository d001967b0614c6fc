package config

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// mode is a text type that may stand alone as a flag, like tls-required.
type mode int

var modeNames = []string{"false", "tcp-https", "true"}

func (m mode) String() string { return modeNames[m] }
func (mode) IsBoolFlag() bool { return true }
func (m *mode) UnmarshalText(text []byte) error {
	i := slices.Index(modeNames, string(text))
	if i < 0 {
		return errors.New("want a mode")
	}
	*m = mode(i)
	return nil
}

type policy struct {
	Topic    string `toml:"topic"`
	MaxDepth int    `toml:"max_depth"`
}

type Shared struct {
	Prefix  string `flag:"log-prefix" help:"start of a line"`
	Verbose bool   `flag:"verbose" option:"deprecated"`
}

type testOptions struct {
	Shared
	ID          int32         `flag:"node-id" cfg:"id"`
	Timeout     time.Duration `flag:"msg-timeout" help:"time to answer"`
	Deflate     bool          `flag:"deflate"`
	Servers     []string      `flag:"server" cfg:"servers"`
	Percentiles []float64     `flag:"percentile" cfg:"percentiles"`
	TLS         mode          `flag:"tls-required"`
	Export      bool          `flag:"export" cfg:"-"`
	Policies    []policy      `cfg:"policy"`
	Untagged    int
}

func defaults() *testOptions {
	return &testOptions{Shared: Shared{Prefix: "[x] "}, ID: 7, Timeout: time.Minute, Deflate: true, Servers: []string{"default"}, Untagged: 1}
}

func writeFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "nsq.cfg")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, file, args string) (*testOptions, *Config, error) {
	t.Helper()
	opts := defaults()
	c, err := Load(opts, append([]string{"--config", writeFile(t, file)}, strings.Fields(args)...))
	return opts, c, err
}

func TestValues(t *testing.T) {
	type o = testOptions
	for _, tc := range []struct {
		file, args string
		want       func(*o)
	}{
		{"", "", func(*o) {}},
		{"id = 1", "", func(o *o) { o.ID = 1 }},
		{"id = 1", "-node-id 2 --node-id=3", func(o *o) { o.ID = 3 }},
		{"id = 1", "--node-id=7", func(*o) {}},
		{`id = "010"`, "", func(o *o) { o.ID = 10 }},
		{"", "--node-id=010", func(o *o) { o.ID = 8 }},
		{"", "--node-id=0x10", func(o *o) { o.ID = 16 }},
		{`log_prefix = ""`, "", func(o *o) { o.Prefix = "" }},
		{`msg_timeout = "1h30m"`, "", func(o *o) { o.Timeout = 90 * time.Minute }},
		{"msg_timeout = 1500", "", func(o *o) { o.Timeout = 1500 * time.Millisecond }},
		{"", "--msg-timeout=0", func(o *o) { o.Timeout = 0 }},
		{"deflate = 0", "", func(o *o) { o.Deflate = false }},
		{"deflate = 2", "", func(*o) {}},
		{`deflate = "F"`, "", func(o *o) { o.Deflate = false }},
		{"deflate = false", "--deflate", func(*o) {}},
		{`servers = ["a", "b"]`, "", func(o *o) { o.Servers = []string{"a", "b"} }},
		{`servers = "a, b"`, "", func(o *o) { o.Servers = []string{"a", " b"} }},
		{`servers = ""`, "", func(o *o) { o.Servers = nil }},
		{`servers = ["a"]`, "--server=b,c --server=d", func(o *o) { o.Servers = []string{"b,c", "d"} }},
		{"percentiles = [0.5, 1]", "", func(o *o) { o.Percentiles = []float64{0.5, 1} }},
		{`percentiles = "0.5, 1"`, "", func(o *o) { o.Percentiles = []float64{0.5, 1} }},
		{"", "--percentile=0.5,1 --percentile=.9", func(o *o) { o.Percentiles = []float64{0.5, 1, 0.9} }},
		{"tls_required = true", "", func(o *o) { o.TLS = 2 }},
		{"tls_required = 1", "", func(o *o) { o.TLS = 2 }},
		{`tls_required = "tcp-https"`, "", func(o *o) { o.TLS = 1 }},
		{"", "--tls-required --export", func(o *o) { o.TLS, o.Export = 2, true }},
		{"[[policy]]\ntopic = 'a'\n[[policy]]\nmax_depth = 5", "", func(o *o) { o.Policies = []policy{{Topic: "a"}, {MaxDepth: 5}} }},
		{"\ufeff# saved on Windows\r\nid = 1 # one\r\nservers = [\r\n 'a',\r\n]\r\n", "", func(o *o) { o.ID, o.Servers = 1, []string{"a"} }},
	} {
		got, _, err := load(t, tc.file, tc.args)
		want := defaults()
		tc.want(want)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("file %q, flags %q:\ngot  %+v, %v\nwant %+v", tc.file, tc.args, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, tc := range []struct {
		file, args, want string
		usage            bool
	}{
		{args: "--deflate false --node-id=1", want: `unexpected argument "false"`, usage: true},
		{args: "--nope", want: "not defined: -nope", usage: true},
		{args: "--node-id", want: "needs an argument", usage: true},
		{args: "--node-id=3000000000", want: "at most 32 bits", usage: true},
		{args: "--msg-timeout=5", want: "with a unit", usage: true},
		{args: "--verbose=5", want: "true or false", usage: true},
		{args: "--tls-required=maybe", want: "want a mode", usage: true},
		{args: "--percentile=0.5,x", want: `failed parsing --percentile "x"`},
		{file: "tls_requried = true", want: "unknown key tls_requried (the nearest is tls_required)"},
		{file: "node_id = 1", want: "unknown key node_id (the nearest is id)"},
		{file: "msg-timeout = '1s'", want: "the nearest is msg_timeout"},
		{file: "ID = 1", want: "the nearest is id"},
		{file: "export = true", want: "unknown key export"},
		{file: "config = 'other'", want: "unknown key config"},
		{file: `"" = 1`, want: "unknown key"},
		{file: "[nsqd]\nid = 1", want: "unknown key nsqd"},
		{file: "[[policy]]\nmax_dept = 1", want: "unknown key policy.max_dept (the nearest is policy.max_depth)"},
		{file: "policy = [{topik = 'a'}]", want: "unknown key policy.topik"},
		{file: "[[policy]]\nmax_depth = 'x'", want: "policy.max_depth"},
		{file: "id = ", want: "failed to load config file"},
		{file: "id = 1.5", want: "failed parsing id 1.5"},
		{file: "id = true", want: "failed parsing id true"},
		{file: "id.x = 1", want: "failed parsing id"},
		{file: "id = 3000000000", want: "at most 32 bits"},
		{file: "id = 'x'", args: "--node-id=1", want: "failed parsing id x"},
		{file: "log_prefix = 5", want: "want a string"},
		{file: `msg_timeout = "1500"`, want: "with a unit"},
		{file: "msg_timeout = 1.5", want: "with a unit"},
		{file: "msg_timeout = 9223372036855", want: "too many milliseconds"},
		{file: `deflate = "yes"`, want: "true or false"},
		{file: "servers = ['a', 1]", want: "item 2: want a string"},
		{file: "servers = 1", want: "want an array of strings"},
		{file: "servers = ['http://me:pw@host', 1]", want: "me:xxxxx@host"},
		{file: "servers = ['me:pw@a', 'me:pw@b', 1]", want: "[me:xxxxx@a me:xxxxx@b 1]"},
		{file: "tls_required = 'maybe'", want: "failed parsing tls_required maybe"},
	} {
		_, _, err := load(t, tc.file, tc.args)
		_, usage := errors.AsType[UsageError](err)
		if err == nil || !strings.Contains(err.Error(), tc.want) || usage != tc.usage {
			t.Errorf("file %q, flags %q: got %v (usage %t), want %q (usage %t)", tc.file, tc.args, err, usage, tc.want, tc.usage)
		}
	}
}

func TestWarningsAndSources(t *testing.T) {
	_, c, err := load(t, "msg_timeout = 60\nverbose = 'anything'\nid = 1", "--verbose --node-id=7")
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Join(c.Warnings, "\n")
	for _, want := range []string{"taken as milliseconds: 60ms", "verbose in ", "--verbose is deprecated"} {
		if !strings.Contains(got, want) {
			t.Errorf("warnings lack %q:\n%s", want, got)
		}
	}
	for name, want := range map[string]Source{"node-id": FromFlag, "msg-timeout": FromFile, "deflate": FromDefault} {
		if got := c.Source(name); got != want {
			t.Errorf("source of %s is %d, want %d", name, got, want)
		}
	}
}

func TestReloadKeepsTheFlags(t *testing.T) {
	_, c, err := load(t, "deflate = false", "--node-id=1")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(c.Path, []byte("id = 2\n[[policy]]\ntopic = 'a'"), 0o600); err != nil {
		t.Fatal(err)
	}
	got := defaults()
	if _, err := c.Reload(got); err != nil || got.ID != 1 || !got.Deflate || len(got.Policies) != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestPrintedValuesLoadAgain(t *testing.T) {
	want, _, err := load(t, "log_prefix = \"a\\\"\\n\"\n[[policy]]\ntopic = 'a'", "--tls-required=tcp-https --percentile=1,0.5 --msg-timeout=1500us")
	if err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	if err := Print(&printed, want); err != nil {
		t.Fatal(err)
	}
	if got, _, err := load(t, printed.String(), ""); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("printed:\n%s\nloads as %+v, %v", &printed, got, err)
	}
}

func TestLookup(t *testing.T) {
	opts := defaults()
	opts.Servers = []string{"https://me:p@ss@host/a:b@c", "host:1", "me:pw@host:1"}
	for key, want := range map[string]any{
		"log_prefix":   "[x] ",
		"id":           int32(7),
		"msg_timeout":  time.Minute,
		"tls_required": mode(0),
		"percentiles":  []any{},
		"servers":      []any{"https://me:xxxxx@host/a:b@c", "host:1", "me:xxxxx@host:1"},
		"verbose":      nil,
		"export":       nil,
		"node_id":      nil,
		"":             nil,
	} {
		if got, ok := Lookup(opts, key); ok != (want != nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("%q is %#v, %t; want %#v", key, got, ok, want)
		}
	}
}

func TestHelp(t *testing.T) {
	if _, err := Load(defaults(), []string{"-h"}); !errors.Is(err, flag.ErrHelp) {
		t.Errorf("-h gave %v", err)
	}
	var usage strings.Builder
	Usage(&usage, "nsqd", defaults())
	for _, want := range []string{"--check-config\n", "--tls-required\n", "--msg-timeout duration\n        time to answer (default \"1m0s\")"} {
		if !strings.Contains(usage.String(), want) {
			t.Errorf("usage lacks %q:\n%s", want, &usage)
		}
	}
}

// FuzzFile holds that nothing in a file reaches go-options' panics and exits.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{"id = 1\nservers = [[1]]", "percentiles = [1, 'x']", "[[servers]]\na = 1", "policy = 1979-05-27", "deflate = {}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if _, _, err := load(t, file, ""); err != nil && !strings.HasPrefix(err.Error(), "failed ") {
			t.Errorf("unexplained error %q", err)
		}
	})
}
