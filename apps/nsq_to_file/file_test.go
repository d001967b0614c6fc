package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nsq/internal/tool"
)

var (
	noon  = time.Date(2030, time.March, 4, 12, 5, 6, 0, time.FixedZone("XST", 3600))
	noLog = slog.New(slog.DiscardHandler)
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// optionsFor parses flags, in which $ stands for the directory that it returns.
func optionsFor(t *testing.T, flags string) (*options, string) {
	t.Helper()
	root := t.TempDir()
	cmd := tool.New("nsq_to_file", "", "")
	o := defineFlags(cmd)
	args := strings.Fields("--topic=t --nsqd-tcp-address=host:1 --output-dir=$/out --filename-format=<TOPIC><REV> " + flags)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "$", root)
	}
	must(t, cmd.Parse(args))
	must(t, o.check())
	must(t, o.prepareDirs())
	return o, root
}

// openAndWrite returns an open file, with the records synced.
func openAndWrite(t *testing.T, o *options, records ...string) *file {
	t.Helper()
	f, err := openFile(o, o.names.name("t", noon), 0, noon)
	must(t, err)
	for _, record := range records {
		f.add([]byte(record))
		must(t, f.sync())
	}
	return f
}

func closeFile(t *testing.T, f *file) {
	t.Helper()
	_, err := f.close()
	must(t, err)
}

func writeFiles(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o666))
	}
}

// wantFiles compares every file under root, hidden ones too, after gunzipping.
func wantFiles(t *testing.T, root string, want map[string]string) {
	t.Helper()
	got := make(map[string]string)
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, name))
		if err == nil && strings.HasSuffix(name, ".gz") {
			var r io.Reader
			if r, err = gzip.NewReader(bytes.NewReader(content)); err == nil {
				content, err = io.ReadAll(r)
			}
		}
		got[name] = string(content)
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("files are %.60q, want %.60q", got, want)
	}
}

func TestWhichFileIsOpened(t *testing.T) {
	type files = map[string]string
	tests := []struct {
		flags         string
		before, after files
	}{
		{"", files{"out/t": "old\n"}, files{"out/t": "old\nnew\n"}},
		{"", files{"out/t": "torn"}, files{"out/t": "torn\nnew\n"}},
		{"--work-dir=$/out/.", nil, files{"out/t": "new\n"}},
		{"--rotate-size=4", files{"out/t-000000": "over\n", "out/t-000001": "fit\n"}, files{"out/t-000000": "over\n", "out/t-000001": "fit\nnew\n"}},
		{"--rotate-interval=1h", files{"out/t-000000": ""}, files{"out/t-000000": "", "out/t-000001": "new\n"}},
		{"--work-dir=$/work", files{"out/t-000000": "old\n"}, files{"out/t-000000": "old\n", "out/t-000001": "new\n"}},
		{"--work-dir=$/work --gzip --filename-format=%/<TOPIC>/x<REV>", nil, files{"out/%/t/x-000000.gz": "new\n"}},
	}
	for _, tt := range tests {
		t.Run(tt.flags, func(t *testing.T) {
			t.Parallel()
			o, root := optionsFor(t, tt.flags)
			writeFiles(t, root, tt.before)
			closeFile(t, openAndWrite(t, o, "new"))
			wantFiles(t, root, tt.after)
		})
	}
}

func TestMoveOverwritesNothing(t *testing.T) {
	t.Parallel()
	o, root := optionsFor(t, "--work-dir=$/work")
	f := openAndWrite(t, o, "ours")
	writeFiles(t, root, map[string]string{"out/t-000000": "theirs\n"})
	closeFile(t, f)
	wantFiles(t, root, map[string]string{"out/t-000000": "theirs\n", "out/t-000001": "ours\n"})
}

func TestTwoRunsShareNoWorkFile(t *testing.T) {
	t.Parallel()
	o, root := optionsFor(t, "--work-dir=$/work")
	first, second := openAndWrite(t, o, "first"), openAndWrite(t, o, "second")
	closeFile(t, first)
	second.add([]byte("later"))
	must(t, second.sync())
	closeFile(t, second)
	wantFiles(t, root, map[string]string{"out/t-000000": "first\n", "out/t-000001": "second\nlater\n"})
}

func TestEmptyGzipFileIsValid(t *testing.T) {
	t.Parallel()
	o, root := optionsFor(t, "--gzip")
	closeFile(t, openAndWrite(t, o))
	closeFile(t, openAndWrite(t, o))
	wantFiles(t, root, map[string]string{"out/t-000000.gz": "", "out/t-000001.gz": ""})
}

func TestNames(t *testing.T) {
	for want, o := range map[string]options{
		"t.db1.2030-03-04_12.log":                         {filenameFormat: "<TOPIC>.<HOST><REV>.<DATETIME>.log", datetimeFormat: "%Y-%m-%d_%H"},
		"db1+db1.example.42-000007":                       {filenameFormat: "<HOST>.<PID><REV>", hostIdentifier: "<SHORT_HOST>+<HOSTNAME>", rotateSize: 1},
		"x-000007.gz":                                     {filenameFormat: "x<REV>.gz", gzip: true},
		"<TOPIC>-000007.gz":                               {filenameFormat: "<HOST><REV>", hostIdentifier: "<TOPIC>", gzip: true},
		"30 March Mar Monday Mon 12 05 06 PM XST +0100 %": {filenameFormat: "<DATETIME>", datetimeFormat: "%y %B %b %A %a %I %M %S %p %Z %z %%"},
		"Jan2006_04Maruary.06%j%Y%":                       {filenameFormat: "<DATETIME>", datetimeFormat: "Jan2006_%d%buary.%S%j%%Y%"},
	} {
		n, err := newNamer(&o, "db1.example", 42)
		must(t, err)
		if got := n.name("t", noon).path("", 7); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTopicCannotLeaveTheDirectory(t *testing.T) {
	for format, want := range map[string]bool{"<TOPIC>/log": false, "<TOPIC>.log": true, "../up/<TOPIC>.log": true} {
		if got := (&namer{format: format}).contains(".."); got != want {
			t.Errorf("%s with the topic ..: got %v", format, got)
		}
	}
}

func TestRotationIsDue(t *testing.T) {
	t.Parallel()
	o, root := optionsFor(t, "--filename-format=<DATETIME><REV> --datetime-format=%H --rotate-interval=10m")
	a := newArchive("t", o, noLog)
	for _, after := range []time.Duration{0, 10 * time.Minute, 10*time.Minute + 1, time.Hour} {
		must(t, a.tick(noon.Add(after)))
	}
	o.skipEmptyFiles = true
	must(t, a.tick(noon.Add(2*time.Hour)))
	wantFiles(t, root, map[string]string{"out/12-000000": "", "out/12-000001": "", "out/13-000000": ""})
}
