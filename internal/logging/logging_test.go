package logging

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/proctest"
)

func TestLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := New(&out, Text, "[nsqd] ", Info)
		log.With("topic", "a").WithGroup("disk").Warn("slow sync", "took", 2*time.Second, slog.Group("file", "n", 3), "err", errors.New("no space"), "none", "")
		want := "[nsqd] " + time.Now().Format("2006/01/02 15:04:05") +
			`.000000 WARNING: slow sync topic=a disk.took=2s disk.file.n=3 disk.err="no space" disk.none=""` + "\n"
		if out.String() != want {
			t.Errorf("got  %qwant %q", &out, want)
		}
	})
}

func FuzzTextCannotForgeALine(f *testing.F) {
	for _, seed := range []string{"a\nFATAL: b", "\r\x1b[2J", "\u2028\u0085", "\xff\ufffd", "é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var out strings.Builder
		New(&out, Text, "", Info).WithGroup(text).Info(text, text, text)
		line, ended := strings.CutSuffix(out.String(), "\n")
		if !ended || strings.ContainsAny(line, "\n\r\x1b\u2028\u0085") {
			t.Errorf("logged %q", &out)
		}
	})
}

func TestLevels(t *testing.T) {
	var out strings.Builder
	log := New(&out, JSON, "ignored", Info)
	for name, want := range map[string]string{
		"DEBUG": "DEBUG INFO WARNING ERROR FATAL",
		"info":  "INFO WARNING ERROR FATAL",
		"Warn":  "WARNING ERROR FATAL",
		"error": "ERROR FATAL",
		"fatal": "FATAL",
	} {
		var level Level
		if err := level.UnmarshalText([]byte(name)); err != nil {
			t.Fatal(err)
		}
		log.SetLevel(level)
		if got := log.Level().String(); got != strings.ToLower(name) {
			t.Errorf("level %s reads back as %s", name, got)
		}
		out.Reset()
		for _, write := range []func(string, ...any){log.Debug, log.Info, log.Warn, log.Error, log.Fatal} {
			write("hello")
		}
		var got []string
		for line := range strings.Lines(out.String()) {
			var record struct{ Level string }
			if err := json.Unmarshal([]byte(line), &record); err != nil {
				t.Fatal(err)
			}
			got = append(got, record.Level)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("level %s logged %v, want %s", name, got, want)
		}
	}
	if new(Level).UnmarshalText([]byte("warning")) == nil || new(Format).UnmarshalText([]byte("xml")) == nil {
		t.Error("an unknown name was accepted")
	}
}

func TestRepeatsAreCountedNotWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out proctest.Buffer
		log := New(&out, Text, "", Info)
		wantLines := func(text string, want int) {
			t.Helper()
			if got := strings.Count(out.String(), text); got != want {
				t.Errorf("%q was logged %d times, want %d", text, got, want)
			}
		}
		for i := range 100 {
			log.With("client", i).Error("disk full")
			log.Info("request")
			log.WarnContext(Unlimited, "dropped")
		}
		log.Error("other")
		wantLines("ERROR: disk full", limitBurst)
		wantLines("INFO: request", 100)
		wantLines("WARNING: dropped", 100)
		wantLines("ERROR: other", 1)

		time.Sleep(limitInterval)
		synctest.Wait()
		wantLines(`message="disk full" count=90`, 1)

		for range limitBurst + 1 {
			log.Error("disk full")
		}
		log.Flush()
		wantLines("ERROR: disk full", 2*limitBurst)
		wantLines(`message="disk full" count=1`, 1)
	})
}

func TestEverNewMessagesAreLimitedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out proctest.Buffer
		log := New(&out, Text, "", Info)
		for i := range 3 * limitMessages {
			log.Warn(fmt.Sprint("message ", i))
		}
		if got := strings.Count(out.String(), "\n"); got != limitMessages+limitBurst {
			t.Errorf("logged %d lines, want %d", got, limitMessages+limitBurst)
		}
	})
}
