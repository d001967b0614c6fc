package legacy

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"nsq/internal/protocol"
	"nsq/internal/vfs"
	"nsq/internal/vfs/faultfs"
	"nsq/nsqd/internal/broker"
)

func config(fsys vfs.FS) broker.Config {
	return broker.Config{
		FS: fsys, DataPath: "/", Log: slog.New(slog.DiscardHandler),
		SyncEvery: 2500, SyncTimeout: time.Second, MaxBytesPerFile: 200, MaxMemBytes: 1 << 20,
	}
}

// records writes messages as NSQ 1.3 does. Message n has timestamp and ID n, has
// had n%3 deliveries, and has the body "m<n>".
func records(numbers ...int) (data string) {
	for _, n := range numbers {
		data += record(broker.Message{Timestamp: int64(n), ID: protocol.ID(n), Body: fmt.Append(nil, "m", n)}, uint16(n%3))
	}
	return data
}

// oldNode is what NSQ 1.3 might leave after a crash, and owed is what is in it.
var oldNode = map[string]string{
	"nsqd.dat": `{"topics":[{"name":"t","paused":true,"channels":[{"name":"a","paused":false},{"name":"b","paused":true}]},` +
		`{"name":"..","paused":false,"channels":[{"name":"c","paused":false}]},{"name":"idle","paused":false,"channels":null},` +
		`{"name":"no good","paused":false,"channels":null}],"version":"1.3.0"}`,
	// The meta file lags: it knows neither message 5 nor file 5.
	"t:a.diskqueue.meta.dat":       fmt.Sprintf("2\n3,%d\n4,0\n", len(records(2))),
	"t:a.diskqueue.000002.dat":     records(1),
	"t:a.diskqueue.000003.dat":     records(2, 9, 4),
	"t:a.diskqueue.000004.dat":     records(5) + records(99)[:20],
	"t:a.diskqueue.000005.dat":     records(6, 9),
	"t:a.diskqueue.000001.dat.bad": records(98),
	// No meta file, and remains of overwritten records.
	"t:b.diskqueue.000000.dat": records(4) + strings.Replace(records(97), "0000", "zzzz", 1),
	// Its read file is gone.
	"t.diskqueue.meta.dat":   "2\n0,50\n1,0\n",
	"t.diskqueue.000001.dat": records(10, 11),
	// A running topic's own messages are owed to its channels.
	"...diskqueue.000000.dat":   records(21),
	"..:c.diskqueue.000000.dat": records(20),
	"idle.diskqueue.meta.dat":   "0\n0,0\n0,0\n",
	// Created just before the crash, and not listed yet.
	"new:c.diskqueue.000000.dat": records(30),
}

var owed = map[string][]int{
	"t/ paused": {10, 11}, "t/a": {9, 4, 5, 6, 9}, "t/b paused": {4},
	"../": nil, "../c": {20, 21}, "idle/": nil, "new/": nil, "new/c": {30},
}

func oldDisk(t *testing.T, seed uint64, files map[string]string) *faultfs.Disk {
	disk := faultfs.NewDisk(rand.New(rand.NewPCG(seed, 0)))
	fsys := disk.Start()
	for name, data := range files {
		must(t, vfs.WriteFile(fsys, "/"+name, []byte(data)))
	}
	must(t, vfs.SyncDir(fsys, "/"))
	return disk
}

func must(t *testing.T, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// wantOwed starts a node, checks every message, and stops it.
func wantOwed(t *testing.T, disk *faultfs.Disk) {
	t.Helper()
	b, err := Open(config(disk.Start()))
	must(t, err)
	got := map[string][]int{}
	note := func(name string, paused bool, list func(broker.Query) (broker.Page, error)) {
		if paused {
			name += " paused"
		}
		page, err := list(broker.Query{Limit: 100})
		must(t, err)
		got[name] = nil
		for _, m := range page.Messages {
			n := int(m.ID)
			got[name] = append(got[name], n)
			if m.Timestamp != int64(n) || int(m.Attempts) != n%3 || string(m.Body) != fmt.Sprint("m", n) {
				t.Errorf("%s has %+v", name, m)
			}
		}
	}
	for _, s := range b.Stats(broker.Filter{}) {
		topic, _ := b.FindTopic(s.Name)
		note(s.Name+"/", s.Paused, topic.List)
		for _, c := range s.Channels {
			ch, _ := topic.FindChannel(c.Name)
			note(s.Name+"/"+c.Name, c.Paused, ch.List)
		}
	}
	must(t, b.Close())
	if !reflect.DeepEqual(got, owed) {
		t.Fatalf("got %v", got)
	}
}

func contents(t *testing.T, disk *faultfs.Disk) map[string]string {
	fsys := disk.Start()
	names, err := fsys.List("/")
	must(t, err)
	files := map[string]string{}
	for _, name := range names {
		data, _ := vfs.ReadFile(fsys, "/"+name)
		files[name] = string(data)
	}
	return files
}

func TestImportAndExport(t *testing.T) {
	disk := oldDisk(t, 0, oldNode)
	wantOwed(t, disk)
	bad := "t:a.diskqueue.000001.dat.bad"
	if got := contents(t, disk); !maps.Equal(got, map[string]string{
		"nsqd.dat": guard, broker.DirName: "", bad: oldNode[bad],
		"t:a.diskqueue.000004.dat.unread": records(99)[:20],
		"t:b.diskqueue.000000.dat.unread": strings.Replace(records(97), "0000", "zzzz", 1),
	}) {
		t.Errorf("after the import: %q", got)
	}
	wantOwed(t, disk)

	must(t, Export(config(disk.Start())))
	got := contents(t, disk)
	for name, want := range map[string]string{
		"t:a.diskqueue.000000.dat": records(9, 4, 5, 6, 9),
		"t:a.diskqueue.meta.dat":   fmt.Sprintf("5\n0,0\n0,%d\n", len(records(9, 4, 5, 6, 9))),
		"t.diskqueue.000000.dat":   records(10, 11),
		"nsqd.dat": `{"topics":[{"name":"..","paused":false,"channels":[{"name":"c","paused":false}]},` +
			`{"name":"idle","paused":false,"channels":null},{"name":"new","paused":false,"channels":[{"name":"c","paused":false}]},` +
			`{"name":"t","paused":true,"channels":[{"name":"a","paused":false},{"name":"b","paused":true}]}],"version":"1.3.0"}`,
	} {
		if got[name] != want {
			t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
	wantOwed(t, disk)
}

// interrupt kills do at each of its changes to the disk in turn, with and without
// a power loss, and then once more while it resumes.
func interrupt(t *testing.T, prepare func(seed uint64) *faultfs.Disk, do func(broker.Config) error, check func(*faultfs.Disk)) {
	for changes, killed := 1, true; killed; changes++ {
		for _, power := range []bool{false, true} {
			disk := prepare(uint64(changes))
			for try, fuse := range []int{changes, 1 + changes*7%40} {
				process := disk.Start()
				disk.KillAfter(fuse)
				if err := do(config(process)); !process.Dead() {
					must(t, err)
				}
				if try == 0 {
					killed = process.Dead()
				}
				disk.KillAfter(0)
				if power {
					disk.LosePower()
				}
			}
			check(disk)
		}
	}
}

func TestImportSurvivesACrashAnywhere(t *testing.T) {
	t.Parallel()
	interrupt(t,
		func(seed uint64) *faultfs.Disk { return oldDisk(t, seed, oldNode) },
		func(cfg broker.Config) error { _, err := Open(cfg); return err },
		func(disk *faultfs.Disk) { wantOwed(t, disk) })
}

func TestExportSurvivesACrashAnywhere(t *testing.T) {
	t.Parallel()
	interrupt(t,
		func(seed uint64) *faultfs.Disk {
			disk := oldDisk(t, seed, oldNode)
			wantOwed(t, disk)
			return disk
		},
		Export,
		func(disk *faultfs.Disk) {
			if files := contents(t, disk); files["nsqd.dat"] != guard && files["t:b.diskqueue.000000.dat"] != records(4) {
				t.Fatalf("NSQ 1.3 would start on %q", files)
			}
			wantOwed(t, disk)
		})
}

func TestAnImportWithoutSpaceLosesNothing(t *testing.T) {
	for _, goBack := range []bool{false, true} {
		disk, segments := oldDisk(t, 0, oldNode), 0
		disk.SetFault(func(op, path string) error {
			if op == "create" && strings.HasSuffix(path, ".seg") {
				segments++
				if segments > 3 { // in the second topic
					return syscall.ENOSPC
				}
			}
			return nil
		})
		if _, err := Open(config(disk.Start())); !vfs.IsFull(err) || contents(t, disk)["t.diskqueue.000001.dat"] != "" {
			t.Fatalf("got %v, with %q", err, contents(t, disk))
		}
		if goBack {
			must(t, Export(config(disk.Start())))
		}
		disk.SetFault(nil)
		wantOwed(t, disk)
	}
}

func TestAFailedExportLeavesNothingBehind(t *testing.T) {
	disk := oldDisk(t, 0, oldNode)
	wantOwed(t, disk)
	before := contents(t, disk)
	disk.SetFault(func(op, path string) error {
		if op == "write" && strings.Contains(path, "t:b") {
			return syscall.ENOSPC
		}
		return nil
	})
	if err := Export(config(disk.Start())); !vfs.IsFull(err) || !maps.Equal(contents(t, disk), before) {
		t.Errorf("got %v, with %q", err, contents(t, disk))
	}
}

func TestWhatCannotBeImportedIsRefused(t *testing.T) {
	disk := oldDisk(t, 0, map[string]string{"nsqd.dat": `{"topics":[{"na`})
	if _, err := Open(config(disk.Start())); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("with a damaged list: %v", err)
	}
	disk = oldDisk(t, 0, oldNode)
	wantOwed(t, disk)
	must(t, vfs.WriteFile(disk.Start(), "/nsqd.dat", []byte(oldNode["nsqd.dat"])))
	if _, err := Open(config(disk.Start())); err == nil || !strings.Contains(err.Error(), "has topics too") {
		t.Errorf("with both kinds of data: %v", err)
	}
}
