package main

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// crash appends torn to the file, and drops its locks as a dying process would.
func crash(t *testing.T, f *file, torn string) {
	t.Helper()
	must(t, f.write([]byte(torn)))
	must(t, f.out.Close())
	must(t, f.marker.file.Close())
	must(t, f.marker.lock.Close())
}

func member(text string) string {
	var b strings.Builder
	w := gzip.NewWriter(&b)
	io.WriteString(w, text)
	w.Close()
	return b.String()
}

func TestRepair(t *testing.T) {
	tests := []struct{ name, flags, torn, file string }{
		{"line", "", "thr", "out/t"},
		{"long line", "", strings.Repeat("x", 200_000), "out/t"},
		{"intact", "--work-dir=$/work", "", "out/t-000000"},
		{"member", "--gzip --work-dir=$/work", member("three\n")[:20], "out/t-000000.gz"},
		{"zeros of a power loss", "--gzip", strings.Repeat("\x00", 4096), "out/t-000000.gz"},
		{"odd name", "--work-dir=$/work --filename-format=a\"%d/é<REV>", "x", "out/a\"%d/é-000000"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			o, root := optionsFor(t, tt.flags)
			crash(t, openAndWrite(t, o, "one", "two"), tt.torn)
			must(t, repairAll(o.workDir, noLog))
			wantFiles(t, root, map[string]string{tt.file: "one\ntwo\n"})
		})
	}
}

func TestRepairStartsAtTheMark(t *testing.T) {
	t.Parallel()
	o, root := optionsFor(t, "--gzip --gzip-level=1")
	f := openAndWrite(t, o, "one")
	must(t, f.marker.advance(f.length))
	f.add([]byte("two"))
	must(t, f.sync())

	// A member too long to be held back reaches the file unfinished.
	synced, noise := f.length, make([]byte, 2*maxHeldBytes)
	rand.Read(noise)
	f.add(noise)
	must(t, f.flush())
	if f.length == synced {
		t.Error("a long member was held in memory")
	}
	crash(t, f, "")
	must(t, repairAll(o.workDir, noLog))
	wantFiles(t, root, map[string]string{"out/t-000000.gz": "one\ntwo\n"})
}

func TestRepairTouchesOnlyWhatACrashLeft(t *testing.T) {
	t.Parallel()
	o, root := optionsFor(t, "")
	writeFiles(t, root, map[string]string{"out/t.old": "foreign, unfinished"})
	crash(t, openAndWrite(t, o, "crashed"), "")
	live := openAndWrite(t, o, "live")
	must(t, live.write([]byte("half")))

	must(t, repairAll(o.workDir, noLog))
	must(t, live.write([]byte(" and half\n")))
	closeFile(t, live)
	wantFiles(t, root, map[string]string{"out/t.old": "foreign, unfinished", "out/t": "crashed\nlive\nhalf and half\n"})
}

func TestRepairCompletesAMove(t *testing.T) {
	t.Parallel()
	o, root := optionsFor(t, "--work-dir=$/work")
	f := openAndWrite(t, o, "once")
	must(t, os.Link(f.out.Name(), filepath.Join(o.outputDir, "t-000000")))
	crash(t, f, "")
	must(t, repairAll(o.workDir, noLog))
	wantFiles(t, root, map[string]string{"out/t-000000": "once\n"})
}

func TestRepairRemovesAFileWithNothingWhole(t *testing.T) {
	t.Parallel()
	o, root := optionsFor(t, "")
	crash(t, openAndWrite(t, o), "torn")
	must(t, repairAll(o.workDir, noLog))
	wantFiles(t, root, nil)
}

func TestEmptyMarkerIsRemovedOnlyWhenOld(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{".nsq_to_file.1.open": "", ".nsq_to_file.2.open": ""})
	must(t, os.Chtimes(filepath.Join(dir, ".nsq_to_file.1.open"), time.Time{}, time.Now().Add(-2*time.Hour)))
	must(t, repairAll(dir, noLog))
	wantFiles(t, dir, map[string]string{".nsq_to_file.2.open": ""})
}

func TestWholeMembersAtEveryCut(t *testing.T) {
	first, second := member("one\n"), member("two\n")
	data := []byte(first + second)
	for cut := range len(data) + 1 {
		want := 0
		if cut == len(data) {
			want = cut
		} else if cut >= len(first) {
			want = len(first)
		}
		if got, err := wholeMembers(io.NewSectionReader(bytes.NewReader(data), 0, int64(cut))); got != int64(want) || err != nil {
			t.Errorf("cut at %d: got %d, %v; want %d", cut, got, err, want)
		}
	}
}
