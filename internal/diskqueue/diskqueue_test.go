package diskqueue

import (
	"bytes"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/internal/vfs"
	"nsq/internal/vfs/faultfs"
)

// The broker's model test is this package's main test. These cover the parsers
// and the traps that random operations would not build.

const testKey key = 0x1122334455667788

func newDisk() *faultfs.Disk { return faultfs.NewDisk(rand.New(rand.NewPCG(1, 1))) }

func openStore(t testing.TB, fsys vfs.FS) (*Store, []*Recovered) {
	t.Helper()
	keys := uint64(testKey) - 1<<32 - 1
	s, found, err := Open(Config{
		FS: fsys, Dir: "/d", Log: slog.New(slog.DiscardHandler), MaxSegmentBytes: 1 << 20, MaxMemBytes: 1 << 20, ReserveBytes: 64,
		Random: func() uint64 { keys += 1<<32 + 1; return keys },
	})
	if _, newer := err.(*VersionError); newer {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return s, found
}

func newBlock(first uint64, bodies ...string) *Block {
	b := NewBlock()
	for _, body := range bodies {
		copy(b.Add(len(body), 0), body)
	}
	b.Stamp(first, 1, protocol.ID(first-1), 0)
	return b
}

func mustAppend(t testing.TB, q *Queue, b *Block) {
	t.Helper()
	if _, err := q.Append(b); err != nil {
		t.Fatal(err)
	}
}

// recoverBodies returns what a restart can read.
func recoverBodies(t testing.TB, disk *faultfs.Disk) (bodies []string) {
	t.Helper()
	_, found := openStore(t, disk.Start())
	for _, r := range found {
		q := r.Resume("t", false)
		if err := Each(&r.Contents, q.Read, func(_ uint64, m protocol.Message, _ int64) bool {
			q.Locate(m.ID())
			bodies = append(bodies, string(m.Body()))
			return true
		}); err != nil {
			t.Fatal(err)
		}
	}
	return bodies
}

func TestAnAppendCutAnywhereIsDroppedWhole(t *testing.T) {
	large := slices.Repeat([]string{strings.Repeat("x", 3000)}, 6) // three records
	file := segmentHeader{key: testKey, first: 1, name: "t"}.encode()
	first := newBlock(1, "kept").encode(testKey)
	file = append(file, first[:len(first)-recordHeaderSize]...)
	second := newBlock(2, large...).encode(testKey)
	for cut := 0; cut <= len(second); cut += 37 {
		want := []string{"kept"}
		if cut >= len(second)-recordHeaderSize {
			want = append(want, large...)
		}
		if got := recoverBodies(t, diskWith(t, slices.Concat(file, second[:cut]))); !slices.Equal(got, want) {
			t.Fatalf("cut at %d: %d messages", cut, len(got))
		}
	}
}

func diskWith(t testing.TB, segment []byte) *faultfs.Disk {
	disk := newDisk()
	fsys := disk.Start()
	fsys.Mkdir("/d")
	if err := vfs.WriteFile(fsys, "/d/"+segmentName(0, testKey, segmentSuffix), segment); err != nil {
		t.Fatal(err)
	}
	return disk
}

func TestNeitherOldRecordsNorBodiesPassForRecords(t *testing.T) {
	disk := newDisk()
	s, _ := openStore(t, disk.Start())
	q := s.NewQueue(1, "t", false)
	for n := range uint64(5) {
		mustAppend(t, q, newBlock(100+n, "old"))
	}
	q.Release(time.Time{}, true, func(_, _ uint64) bool { return false })
	mustAppend(t, q, newBlock(200, string(newBlock(300, "forged").encode(testKey))))
	mustAppend(t, q, newBlock(201, "new"))
	if len(q.spares) > 0 {
		t.Fatal("the file was not reused")
	}
	// Damage the forger's record and the end mark, so that recovery has to search.
	q.active.file.WriteAt([]byte{0}, segmentHeaderSize)
	q.active.file.WriteAt([]byte{0}, q.active.size)
	if got := recoverBodies(t, disk); !slices.Equal(got, []string{"new"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnExtensionAreaIsPassedOver(t *testing.T) {
	plain := newBlock(1, "m").encode(testKey)
	record := slices.Concat(plain[:recordHeaderSize], []byte("later"), plain[recordHeaderSize:len(plain)-recordHeaderSize])
	be.PutUint16(record[6:], 5)
	be.PutUint32(record[32:], testKey.checksum(record[recordHeaderSize:]))
	be.PutUint32(record[36:], testKey.checksum(record[:36]))
	file := append(segmentHeader{key: testKey, first: 1}.encode(), record...)
	if got := recoverBodies(t, diskWith(t, file)); !slices.Equal(got, []string{"m"}) {
		t.Errorf("got %q", got)
	}
}

func TestAMixOfSizesDoesNotHideWaste(t *testing.T) {
	s, _ := openStore(t, newDisk().Start())
	q := s.NewQueue(1, "t", false)
	var needed fixedNeeds
	for n := uint64(1); n < 100; n += 10 { // nine in ten stay, but they are small
		mustAppend(t, q, newBlock(n, append(slices.Repeat([]string{"small"}, 9), strings.Repeat("x", 50_000))...))
		needed.Add(n, n+9)
	}
	for now := (time.Time{}); now.Second() < 10; now = now.Add(time.Second) {
		q.Tidy(now)
		q.Compact(now, &needed)
	}
	if q.DiskBytes() > 10_000 {
		t.Errorf("%d bytes are left", q.DiskBytes())
	}
}

type fixedNeeds struct{ ranges.Set }

func (f *fixedNeeds) Weigh(lo, hi uint64) uint64 { return f.Count(lo, hi) }
func (f *fixedNeeds) Collect(set *ranges.Set, lo, hi uint64) {
	for s := range f.Within(lo, hi) {
		set.Add(s.Lo, s.Hi)
	}
}

// mendChecksums lets the fuzzer past the checksums, to the parsers behind them.
func mendChecksums(file []byte, k key) {
	marker := be.AppendUint32(nil, uint32(k>>32))
	for at := bytes.LastIndex(file, marker); at >= 0; at = bytes.LastIndex(file[:at], marker) {
		if r := file[at:]; len(r) >= recordHeaderSize {
			size := min(recordHeaderSize+int64(be.Uint16(r[6:]))+int64(be.Uint32(r[8:])), int64(len(r)))
			be.PutUint32(r[32:], k.checksum(r[recordHeaderSize:size]))
			be.PutUint32(r[36:], k.checksum(r[:36]))
		}
	}
}

func FuzzSegment(f *testing.F) {
	fsys := newDisk().Start()
	s, _ := openStore(f, fsys)
	q := s.NewQueue(0, "t", false)
	mustAppend(f, q, newBlock(1, "one", "two"))
	mustAppend(f, q, newBlock(5, "three"))
	path := q.active.path
	for range 2 { // open, then sealed
		file, _ := vfs.ReadFile(fsys, path)
		f.Add(file, false)
		f.Add(file, true)
		q.Sync()
		q.Close()
	}
	f.Fuzz(func(t *testing.T, file []byte, mend bool) {
		file = slices.Clone(file)
		if mend {
			mendChecksums(file, testKey)
		}
		for _, body := range recoverBodies(t, diskWith(t, file)) {
			if !mend && body != "one" && body != "two" && body != "three" || !bytes.Contains(file, []byte(body)) {
				t.Errorf("read %q, which was never stored", body)
			}
		}
	})
}

func FuzzLedger(f *testing.F) {
	var e Entries
	e.Add([]byte("one"))
	e.Add([]byte("two"))
	f.Add(append(preamble(ledgerMagic), e.data...))
	f.Fuzz(func(t *testing.T, file []byte) {
		fsys := newDisk().Start()
		s, _ := openStore(t, fsys)
		vfs.WriteFile(fsys, "/d/l", file)
		read := func() (l *Ledger, entries []string) {
			l, err := s.OpenLedger("l", func(entry []byte) bool { entries = append(entries, string(entry)); return true })
			if err != nil {
				t.Skip(err) // a later version
			}
			return l, entries
		}
		l, before := read()
		var more Entries
		more.Add([]byte("more"))
		l.Append(&more)
		if _, after := read(); !slices.Equal(after, append(before, "more")) {
			t.Errorf("%q became %q after one append", before, after)
		}
	})
}
