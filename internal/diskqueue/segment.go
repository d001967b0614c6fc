package diskqueue

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"nsq/internal/ranges"
	"nsq/internal/vfs"
)

const (
	segmentSuffix = ".seg"
	tempSuffix    = ".tmp" // removed at start

	maxOpenFiles = 3 // for one queue, not counting those in use
)

// A segment is one file of a queue. Queue.mu guards the fields that change.
type segment struct {
	segmentHeader
	index
	path     string
	fileSize int64 // a reused file can be longer than its records

	file      vfs.File // nil while closed
	pins      int      // while pinned it stays open, and is neither reused nor removed
	used      bool     // since the last Tidy
	idleSince time.Time

	started time.Time
	flooded bool // it is full, and is not to stay cached; see Queue.flooding

	synced     uint64 // its messages below this number survive power loss
	inherited  bool   // an earlier process wrote it
	syncFailed bool   // what is on the device is unknown
	named      uint64 // for Store.syncName

	damaged ranges.Set // byte offsets, so that damage counts once
	verdict verdict
}

func segmentName(queueID uint64, k key, suffix string) string {
	return fmt.Sprintf("%016x-%016x%s", queueID, uint64(k), suffix)
}

func parseSegmentName(name string) (queueID uint64, k key, ok bool) {
	stem, isSegment := strings.CutSuffix(name, segmentSuffix)
	left, right, _ := strings.Cut(stem, "-")
	queueID, _ = strconv.ParseUint(left, 16, 64)
	id, _ := strconv.ParseUint(right, 16, 64)
	return queueID, key(id), isSegment
}

// newSegment describes an empty segment that has no file yet.
func (q *Queue) newSegment(first uint64, generation uint32, suffix string) *segment {
	h := segmentHeader{key(q.store.cfg.Random()), q.id, first, generation, q.name}
	return &segment{segmentHeader: h, index: newIndex(first), synced: first, path: q.store.path(segmentName(q.id, h.key, suffix))}
}

// pin opens seg and keeps it until unpin. The caller holds q.mu.
func (q *Queue) pin(seg *segment) (vfs.File, error) {
	if seg.file == nil {
		f, err := q.store.cfg.FS.Open(seg.path)
		if err != nil {
			return nil, err
		}
		if seg.size > minSegmentBytes {
			vfs.Advise(f, vfs.Sequential)
		}
		q.opened(seg, f)
	}
	seg.pins++
	seg.used = true
	return seg.file, nil
}

// unpin closes the file at once if the store has too many open.
func (q *Queue) unpin(seg *segment) {
	seg.pins--
	if limit := q.store.cfg.MaxOpenFiles; seg.pins == 0 && limit > 0 && q.store.openFiles.Load() > limit {
		q.closeFile(seg)
	}
}

// opened gives seg its file, and closes another's if the queue has many open.
func (q *Queue) opened(seg *segment, f vfs.File) {
	if len(q.open) >= maxOpenFiles {
		if i := slices.IndexFunc(q.open, func(s *segment) bool { return s.pins == 0 && s != q.active }); i >= 0 {
			q.closeFile(q.open[i])
		}
	}
	seg.file, q.open = f, append(q.open, seg)
	q.store.openFiles.Add(1)
}

// closeFile ignores errors: only a sync says that data is safe.
func (q *Queue) closeFile(seg *segment) {
	if seg.file != nil {
		seg.file.Close()
		q.store.openFiles.Add(-1)
		seg.file, q.open = nil, slices.DeleteFunc(q.open, func(s *segment) bool { return s == seg })
	}
}

// noteDamage logs and counts the bytes of seg from one offset to the other,
// unless it has before. The caller holds q.mu, or is alone.
func (q *Queue) noteDamage(seg *segment, from, to int64) {
	for gap := range seg.damaged.Gaps(uint64(from), uint64(to)) {
		q.damagedBytes.Add(int64(gap.Len()))
		q.store.noteDamage(seg.path, int64(gap.Lo), int64(gap.Len()))
	}
	seg.damaged.Add(uint64(from), uint64(to))
}
