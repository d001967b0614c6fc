package broker

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/diskqueue"
)

// Each directory of testdata/formats is a data directory that some release left
// at a crash, with what it held in a text file beside it. Every later release
// must open each of them whole, so none may ever be changed or removed.

var writeFormat = flag.Bool("write-format", false, "add the fixture of a new format version")

func TestEveryFormatOpensWhole(t *testing.T) {
	if *writeFormat {
		synctest.Test(t, writeFixture)
	}
	for version := 1; version <= diskqueue.FormatVersion; version++ {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(fixtureAge + time.Minute)
			n := startNode(t)
			n.kill()
			entries, err := os.ReadDir(fixturePath(version))
			n.must(err)
			files := map[string][]byte{}
			for _, e := range entries {
				files[e.Name()], err = os.ReadFile(filepath.Join(fixturePath(version), e.Name()))
				n.must(err)
			}
			want, err := os.ReadFile(fixturePath(version) + ".txt")
			n.must(err)
			n.restore(files)
			for range 2 { // as it was left, and as this version leaves it
				n.start()
				if n.describe() != string(want) || n.NodeStats().DamagedBytes > 0 {
					t.Fatalf("format %d opens with %+v as:\n%s", version, n.NodeStats(), n.describe())
				}
				n.stop()
			}
		})
	}
}

// fixtureAge takes the fake clock from its start to the fixtures' present.
const fixtureAge = 27 * 365 * 24 * time.Hour

func fixturePath(version int) string { return fmt.Sprintf("testdata/formats/%d", version) }

// describe lists every topic, channel and message. In flight counts as ready.
func (n *node) describe() string {
	var text strings.Builder
	queue := func(name string, paused bool, q administered, states ...State) {
		policy, _ := q.Policy()
		fmt.Fprintf(&text, "%s paused=%v policy=%v\n", name, paused, policy)
		var lines []string
		for _, state := range states {
			page, err := q.List(Query{State: state, Limit: 1000})
			n.must(err)
			for _, m := range page.Messages {
				lines = append(lines, fmt.Sprintf("  %v %s attempts=%d published=%d due=%d size=%d %.12q\n",
					m.ID, strings.Replace(string(m.State), "in_flight", "ready", 1), m.Attempts, m.Timestamp, m.Due, m.Size, m.Body))
			}
		}
		slices.Sort(lines)
		text.WriteString(strings.Join(lines, ""))
	}
	for _, s := range n.Stats(Filter{}) {
		queue(s.Name, s.Paused, n.topic(s.Name), Ready)
		for _, c := range s.Channels {
			queue(s.Name+"/"+c.Name, c.Paused, n.channel(s.Name, c.Name), Ready, InFlight, Deferred, Dead)
		}
	}
	return text.String()
}

// writeFixture leaves rewritten, sealed and open segments, and messages in every state.
func writeFixture(t *testing.T) {
	time.Sleep(fixtureAge)
	n := startNode(t, func(c *Config) { c.MaxBytesPerFile = 2000 })
	c := n.subscribe("orders", "billing", 100)
	for bodies := range slices.Chunk(numbered("order %d", 90), 10) {
		n.publish("orders", bodies...)
	}
	messages := c.take()
	n.must(c.Requeue(messages[3].ID(), time.Hour))
	n.must(c.channel.SetPolicy(&Policy{MaxAttempts: 1, TTL: 24 * time.Hour, MaxDepth: 1000, DropOldest: true}))
	n.must(c.Requeue(messages[50].ID(), 0))
	c.finish(slices.Concat(messages[:3], messages[4:50], messages[51:89])...)
	time.Sleep(3 * time.Second)

	n.must(n.channel("orders", "audit").SetPaused(true))
	n.publish("orders", strings.Repeat("large ", 1500), "after it")
	n.must(n.tryPublish("orders", time.Hour, "delayed"))
	n.must(n.topic("orders").SetPaused(true))
	n.publish("orders", "emptied")
	n.must(n.topic("orders").Empty())
	n.publish("orders", "held back")
	n.publish("..", "no channel")
	n.publish("deleted", "gone")
	n.must(n.topic("deleted").Delete())
	time.Sleep(time.Second)

	dir := fixturePath(diskqueue.FormatVersion)
	n.must(os.Mkdir(dir, 0o777))
	n.must(os.WriteFile(dir+".txt", []byte(n.describe()), 0o666))
	for name, data := range n.files(".") {
		n.must(os.WriteFile(filepath.Join(dir, name), data, 0o666))
	}
	n.must(os.WriteFile(filepath.Join(dir, "journal"), n.files("journal")["journal"], 0o666))
}
