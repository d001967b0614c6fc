package broker

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/diskqueue"
	"nsq/internal/vfs"
)

// files returns the contents of the data files whose names contain text.
func (n *node) files(text string) map[string][]byte {
	names, err := n.cfg.FS.List("/" + DirName)
	n.must(err)
	files := map[string][]byte{}
	for _, name := range names {
		if strings.Contains(name, text) {
			files[name], err = vfs.ReadFile(n.cfg.FS, path.Join("/", DirName, name))
			n.must(err)
		}
	}
	return files
}

// restore makes files the whole data of a node that is not running.
func (n *node) restore(files map[string][]byte) {
	n.cfg.FS = n.disk.Start()
	n.must(vfs.DiscardDir(n.cfg.FS, "/"+DirName))
	n.must(n.cfg.FS.Mkdir("/" + DirName))
	for name, data := range files {
		n.must(vfs.WriteFile(n.cfg.FS, path.Join("/", DirName, name), data))
	}
}

// storeSample leaves bodies on two channels, of which a has finished the first.
func (n *node) storeSample(clean bool) (files map[string][]byte, bodies []string) {
	c := n.subscribe("t", "a", 1)
	n.channel("t", "b")
	bodies = numbered("message %d", 4)
	n.publish("t", bodies[0])
	n.publish("t", bodies[1])
	batch := n.NewBatch() // one append of two records
	n.must(errors.Join(batch.Add([]byte(bodies[2]), 0), batch.Add([]byte(bodies[3]), time.Nanosecond), n.topic("t").Publish(batch)))
	batch.Release()
	c.finish(c.take()...)
	c.Close()
	time.Sleep(time.Second)
	if clean {
		n.stop()
	}
	n.kill()
	n.cfg.FS = n.disk.Start()
	files = n.files("")
	delete(files, "reserve")
	return files, bodies
}

func (n *node) drainSorted(channel string) []string {
	return slices.Sorted(slices.Values(n.subscribe("t", channel, 9).drain()))
}

func TestAFlippedBitCostsAtMostItsRecord(t *testing.T) {
	for _, clean := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			n := startNode(t)
			files, bodies := n.storeSample(clean)
			for name, data := range files {
				step := 1
				if !strings.HasSuffix(name, ".seg") {
					step = 7
				}
				for i := 0; i < len(bytes.TrimRight(data, "\x00"))+2 && i < len(data); i += step {
					data[i] ^= 1 << (i % 8)
					n.restore(files)
					data[i] ^= 1 << (i % 8)
					n.start()
					a, b := n.drainSorted("a"), n.drainSorted("b")
					lost := slices.DeleteFunc(slices.Clone(bodies), func(body string) bool { return slices.Contains(b, body) })
					if len(lost)+len(b) != len(bodies) || len(lost) > 1 || len(lost) == 1 && (step > 1 || n.NodeStats().DamagedBytes == 0) {
						t.Fatalf("byte %d of %s: got %q, with %+v", i, name, b, n.NodeStats())
					}
					if want := slices.DeleteFunc(b, func(body string) bool { return body == bodies[0] }); step == 1 || a[0] != bodies[0] {
						wantBodies(t, a, want)
					}
					n.kill()
				}
			}
		})
	}
}

func TestLostStateCostsOnlyRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		files, bodies := n.storeSample(true)
		for _, lost := range [][]string{{"journal"}, {"catalog.1", "journal"}, {"catalog.1", "catalog.2"}, {"catalog.1", "catalog.2", "journal"}} {
			for _, keep := range []int{-1, 0, 9, 60} {
				damaged := maps.Clone(files)
				for _, name := range lost {
					damaged[name] = files[name][:max(keep, 0)]
					if keep < 0 {
						delete(damaged, name)
					}
				}
				n.restore(damaged)
				n.start()
				wantBodies(t, n.drainSorted("b"), bodies)
				if a := n.drainSorted("a"); len(lost) < 3 {
					wantBodies(t, a[max(len(a)-3, 0):], bodies[1:])
				}
				n.kill()
			}
		}
	})
}

func TestANewerFormatStopsTheStartUntouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		files, _ := n.storeSample(false)
		files["leftover.tmp"] = nil
		for name, data := range files {
			if data == nil {
				continue
			}
			newer := maps.Clone(files)
			head := binary.BigEndian.AppendUint32(slices.Clone(data[:8]), diskqueue.FormatVersion+1)
			newer[name] = append(binary.BigEndian.AppendUint32(head, crc32.Checksum(head, crc32.MakeTable(crc32.Castagnoli))), data[16:]...)
			n.restore(newer)
			_, err := Open(n.cfg)
			if _, ok := errors.AsType[*diskqueue.VersionError](err); !ok || !maps.EqualFunc(n.files(""), newer, slices.Equal) {
				t.Errorf("with a newer %s: %v", name, err)
			}
		}
	})
}

func TestStragglersDoNotPinTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, func(c *Config) { c.MaxBytesPerFile = 100_000 })
		a, b := n.subscribe("t", "a", 500), n.subscribe("t", "b", 500)
		var stragglers []string
		for bodies := range slices.Chunk(numbered("%0200d", 20_000), 100) {
			n.publish("t", bodies...)
			for _, c := range []*client{a, b} {
				messages := c.take()
				n.must(c.Requeue(messages[7].ID(), time.Hour))
				c.finish(slices.Delete(messages, 7, 8)...)
			}
			stragglers = append(stragglers, bodies[7])
		}
		time.Sleep(4 * time.Second)
		if n.disk.Used() > 200_000 {
			t.Errorf("%d bytes on disk for 40,000 unfinished", n.disk.Used())
		}
		n.kill()
		n.disk.LosePower()
		time.Sleep(time.Hour)
		n.start()
		wantBodies(t, n.subscribe("t", "b", 500).drain(), stragglers)
	})
}

func TestACrashRepeatsOnlyTheLastSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		c := n.subscribe("t", "c", 2)
		n.publish("t", "finished", "in flight", "waiting")
		c.finish(c.take()[0])
		time.Sleep(time.Second)
		n.kill()
		n.start()
		got := map[string]uint16{}
		for _, m := range n.subscribe("t", "c", 9).take() {
			got[string(m.Body())] = m.Attempts()
		}
		if want := map[string]uint16{"in flight": 2, "waiting": 1}; !maps.Equal(got, want) {
			t.Errorf("attempts are %v", got)
		}
	})
}

func TestAnIdleMessageIsSyncedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		n.publish("t", "m")
		time.Sleep(n.cfg.SyncTimeout)
		n.kill()
		n.disk.LosePower()
		n.start()
		wantBodies(t, n.subscribe("t", "c", 1).drain(), []string{"m"})
	})
}

func TestPublishersDoNotWaitForTimedSyncs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, func(c *Config) { c.MemQueueSize, c.SyncEvery = 0, 10 })
		var stuck atomic.Int32
		unstick := make(chan struct{})
		n.disk.SetFault(func(op, path string) error {
			if op == "sync" && strings.HasSuffix(path, ".seg") && int(stuck.Add(1)) <= production.syncWorkers {
				<-unstick
			}
			return nil
		})
		for _, topic := range numbered("t%d", 200) {
			n.publish(topic, "m")
		}
		time.Sleep(5 * time.Second)
		n.publish("t0", "one more")
		n.publish("t199", numbered("enough to need a sync %d", 50)...)
		if lag := n.NodeStats().SyncLag; lag < 3*time.Second {
			t.Errorf("the lag is %v", lag)
		}
		close(unstick)
		synctest.Wait()
		if n.NodeStats().LateSyncs < 199 {
			t.Errorf("%+v", n.NodeStats())
		}
	})
}

func TestTrafficThatIsKeptUpWithNeedsNoSyncAndNoNewFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, func(c *Config) { c.MaxBytesPerFile = 50_000 })
		var syncs, creates atomic.Int32
		n.disk.SetFault(func(op, path string) error {
			if counter := map[string]*atomic.Int32{"sync": &syncs, "create": &creates}[op]; counter != nil && strings.HasSuffix(path, ".seg") {
				counter.Add(1)
			}
			return nil
		})
		c := n.subscribe("t", "c", 100)
		for range 300 {
			n.publish("t", numbered("%0200d", 100)...)
			c.drain()
			time.Sleep(10 * time.Millisecond)
		}
		if syncs.Load() > 0 || creates.Load() > 3 {
			t.Errorf("%d syncs and %d new files", syncs.Load(), creates.Load())
		}
	})
}

func TestDiskLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, func(c *Config) { c.MaxDiskBytes = 1000 })
		n.publish("t", numbered("%0200d", 10)...)
		if err := n.tryPublish("t", 0, "m"); !errors.Is(err, ErrDiskFull) {
			t.Errorf("above the limit: %v", err)
		}
		n.subscribe("t", "c", 10).drain()
		time.Sleep(time.Second)
		n.publish("t", "m")
	})
}

func TestAFullDiskIsFreedDespiteStragglers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		n.disk.SetCapacity(20 << 20)
		c := n.subscribe("t", "c", 100)
		bodies := numbered("%010000d", 20)
		for n.tryPublish("t", 0, bodies...) == nil {
			time.Sleep(100 * time.Millisecond)
		}
		for messages := c.take(); len(messages) > 0; messages = c.take() {
			stay := len(messages) / 5
			for _, m := range messages[:stay] {
				n.must(c.Requeue(m.ID(), time.Hour))
			}
			c.finish(messages[stay:]...)
		}
		time.Sleep(10 * time.Second)
		n.publish("t", bodies...)
	})
}

func TestAChannelCanBeEmptiedWhenTheReserveIsGoneToo(t *testing.T) {
	n := startNode(t)
	n.publish("t", "m")
	ch := n.channel("t", "c")
	n.disk.SetCapacity(1)
	n.must(ch.Empty())
}
