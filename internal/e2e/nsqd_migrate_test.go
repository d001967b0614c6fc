package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nsq/internal/nsqtest"
	"nsq/internal/proctest"
)

// migrateRecord is message number n, with timestamp 0, as NSQ 1.3 stores it.
func migrateRecord(n int, deliveries byte, body string) string {
	return nsqtest.Sized(fmt.Sprintf("%s%c%016x%s", make([]byte, 9), deliveries, n, body))
}

func TestNSQDImportsAndExports(t *testing.T) {
	t.Parallel()
	const (
		list       = `{"topics":[{"name":"t","paused":false,"channels":[{"name":"c","paused":false}]}],"version":"1.3.0"}`
		meta, data = "t:c.diskqueue.meta.dat", "t:c.diskqueue.000000.dat"
	)
	dir := t.TempDir()
	records := migrateRecord(1, 2, "finished") + migrateRecord(2, 0, "in flight") + migrateRecord(3, 0, "waiting")
	for name, content := range map[string]string{"nsqd.dat": list, meta: fmt.Sprintf("3\n0,0\n0,%d\n", len(records)), data: records} {
		nsqtest.Rewrite(t, filepath.Join(dir, name), content)
	}

	n := nsqdStart(t, "--data-path="+dir)
	n.WaitLog("the import is complete")
	c := nsqtest.Dial(t, n.tcp).Subscribe("t", "c", 1)
	first := c.Message()
	if first != (nsqtest.Message{ID: "0000000000000001", Body: "finished", Attempts: 3}) {
		t.Errorf("got %+v", first)
	}
	c.Send("FIN %s", first.ID).Message()
	n.Stop()
	n.wantCleanExit()

	export := proctest.Start(t, "nsqd", append(n.args, "--export")...)
	if code := export.Wait(); code != 0 || !strings.Contains(export.Log(), "largest=9\n") {
		t.Errorf("exit code %d", code)
	}
	records = migrateRecord(2, 1, "in flight") + migrateRecord(3, 0, "waiting")
	want := map[string]string{"nsqd.dat": list, meta: fmt.Sprintf("2\n0,0\n0,%d\n", len(records)), data: records}
	for name, content := range want {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != content {
			t.Errorf("%s is %q, %v; want %q", name, got, err, content)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != len(want) {
		t.Errorf("the directory holds %v", entries)
	}
	n.restart().AwaitChannel("t", "c", "depth", 2)
}
