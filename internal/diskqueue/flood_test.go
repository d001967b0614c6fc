package diskqueue

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/vfs"
)

// An advisedFS counts the files that are advised to leave the cache.
type advisedFS struct {
	vfs.FS
	uncached int
}

type advisedFile struct {
	vfs.File
	fs *advisedFS
}

func (fs *advisedFS) Create(path string) (vfs.File, error) {
	f, err := fs.FS.Create(path)
	return advisedFile{f, fs}, err
}

func (f advisedFile) Advise(advice vfs.Advice) {
	if advice == vfs.Uncached {
		f.fs.uncached++
	}
}

func TestOnlyAFloodLeavesTheCache(t *testing.T) {
	const count = 1000
	const atTheLimit = count * time.Second / floodMessagesPerSecond
	for name, c := range map[string]struct {
		backlog  int64
		pause    time.Duration
		read     bool
		uncached int
	}{
		"a flood":    {floodBytes, atTheLimit / 2, false, 1},
		"shallow":    {floodBytes / 2, atTheLimit / 2, false, 0},
		"slow":       {floodBytes, atTheLimit * 2, false, 0},
		"being read": {floodBytes, atTheLimit / 2, true, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			fsys := &advisedFS{FS: newDisk().Start()}
			s, _ := openStore(t, fsys)
			q := s.NewQueue(1, "t", false)
			q.addDiskBytes(c.backlog)
			for n := uint64(1); len(q.segments) < 2; n += count {
				mustAppend(t, q, newBlock(n, slices.Repeat([]string{"body"}, count)...))
				if time.Sleep(c.pause); c.read {
					q.Read(n, 1)
				}
			}
			if fsys.uncached > 0 {
				t.Errorf("%s: advice came before the sync", name)
			}
			if err := q.Sync(); err != nil || fsys.uncached != c.uncached {
				t.Errorf("%s: %d files left the cache, want %d; %v", name, fsys.uncached, c.uncached, err)
			}
		})
	}
}
