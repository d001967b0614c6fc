package diskqueue

import (
	"errors"
	"slices"
	"sort"
	"time"

	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/internal/vfs"
)

// Needs is the owner's account of which messages are unfinished. Once a message
// is finished it is never needed again.
type Needs interface {
	// Weigh cheaply returns a figure that falls as messages between lo and hi
	// are finished.
	Weigh(lo, hi uint64) uint64
	// Collect adds the unfinished numbers between lo and hi to set.
	Collect(set *ranges.Set, lo, hi uint64)
}

const (
	smallSegmentBytes = 128 << 10 // not worth a rewrite, but merged into a neighbour's
	maxMergedBytes    = 16 << 20
	verdictTime       = 20 * time.Second
)

// A verdict is what Compact last made of a segment. Only Compact uses it.
type verdict struct {
	seen    uint64 // the weight at the last call
	weight  uint64 // the weight when it was last measured
	expires time.Time
}

// due reports whether a segment of that weight is worth measuring: something
// has changed, and no consumer is about to finish the rest.
func (v *verdict) due(weight uint64, now time.Time) bool {
	draining := weight < v.seen-v.seen/8
	first := v.seen == 0
	v.seen = weight
	switch {
	case weight == 0 || first || draining:
		return false
	case v.expires.IsZero():
		return true
	}
	return weight < v.weight-v.weight/8 || weight != v.weight && now.After(v.expires)
}

// Compact rewrites each row of mostly finished segments as one that holds only
// their unfinished messages, and likewise a segment whose sync failed. The
// goroutine that calls Tidy should call it about once a second.
func (q *Queue) Compact(now time.Time, needs Needs) (err error) {
	var row []*segment
	var rowBytes int64
	var worthwhile bool
	finishRow := func() {
		if worthwhile {
			err = errors.Join(err, q.rewrite(row, needs))
		}
		row, rowBytes, worthwhile = nil, 0, false
	}
	small := min(smallSegmentBytes, q.store.cfg.MaxSegmentBytes/4)
	for _, seg := range q.settled(now) {
		live, wasteful := seg.size, seg.syncFailed
		if seg.fileSize >= small && !wasteful {
			var measureErr error
			live, wasteful, measureErr = q.measure(seg, now, needs)
			err = errors.Join(err, measureErr)
		}
		if !wasteful && seg.fileSize >= small {
			finishRow()
			continue
		}
		// On a full disk each segment has to make room for the next.
		if rowBytes+live > min(maxMergedBytes, q.store.cfg.MaxSegmentBytes) || q.store.Health() != nil {
			finishRow()
		}
		row, rowBytes, worthwhile = append(row, seg.segment), rowBytes+live, worthwhile || wasteful
	}
	finishRow()
	return err
}

// A segmentView is a segment with a copy of those fields that change.
type segmentView struct {
	*segment
	end, count     uint64
	size, fileSize int64
	syncFailed     bool
}

// settled returns the segments, without the active one if it is in use.
func (q *Queue) settled(now time.Time) (views []segmentView) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, s := range q.segments {
		if s != q.active || s.syncFailed || s.idleFor(now, idleQueueTime) {
			views = append(views, segmentView{s, s.end, s.count, s.size, s.fileSize, s.syncFailed})
		}
	}
	return views
}

// measure estimates the size of seg after a rewrite, if it is time to, and
// reports whether that would more than halve it.
func (q *Queue) measure(seg segmentView, now time.Time, needs Needs) (live int64, wasteful bool, err error) {
	weight := needs.Weigh(seg.first, seg.end)
	if !seg.verdict.due(weight, now) {
		return seg.size, false, nil
	}
	var needed ranges.Set
	needs.Collect(&needed, seg.first, seg.end)
	live = seg.size
	if needed.Len() < seg.count {
		if live, err = q.bytesOf(seg.segment, &needed); err != nil {
			return seg.size, false, err
		}
	}
	wasteful = live < seg.fileSize/2
	if !wasteful || seg.generation > 0 && needed.Len() >= seg.count {
		seg.verdict.weight, seg.verdict.expires = weight, now.Add(verdictTime)
		return live, false, nil
	}
	return live, true, nil
}

// bytesOf estimates how much of seg those messages take. Large messages have
// slots of their own, so a mix of sizes cannot mislead it by much.
func (q *Queue) bytesOf(seg *segment, needed *ranges.Set) (int64, error) {
	q.mu.Lock()
	if !slices.Contains(q.segments, seg) { // just released: its file may be another's
		q.mu.Unlock()
		return seg.fileSize, nil
	}
	_, err := q.pinWithSlots(seg)
	x := seg.index
	x.slots = slices.Clone(x.slots)
	if err == nil {
		q.unpin(seg)
	}
	q.mu.Unlock()
	if err != nil {
		return 0, err
	}
	// A rewritten segment has gaps in its numbers, which its slots do not show.
	density := float64(x.count) / float64(x.end-seg.first)
	var bytes float64
	for i, s := range x.slots {
		next, offset := x.boundary(i + 1)
		share := float64(needed.Count(s.first, next)) / max(density*float64(next-s.first), 1)
		bytes += min(share, 1) * float64(offset-s.offset)
	}
	return int64(bytes), nil
}

// rewrite replaces adjacent segments with one. That one is synced under its
// final name before they go, and after a crash in between it prevails by its
// generation.
func (q *Queue) rewrite(row []*segment, needs Needs) error {
	q.writeMu.Lock()
	q.mu.Lock()
	if slices.Contains(row, q.active) {
		q.active = nil
	}
	first, end := row[0].first, row[len(row)-1].end
	q.mu.Unlock()
	q.writeMu.Unlock()

	var generation uint32
	for _, old := range row {
		generation = max(generation, old.generation+1)
	}
	var needed ranges.Set
	needs.Collect(&needed, first, end)
	seg := q.newSegment(first, generation, tempSuffix)
	if err := q.writeCopy(seg, &needed, end); err != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.spares = append(q.spares, seg)
		return errors.Join(q.store.noteFailure(err), q.removeSpares(true))
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	q.retire(row)
	i := sort.Search(len(q.segments), func(i int) bool { return q.segments[i].first >= first })
	q.segments = slices.Insert(q.segments, i, seg)
	q.addDiskBytes(seg.size)
	return nil
}

// writeCopy writes, seals and syncs seg with the needed messages below end.
func (q *Queue) writeCopy(seg *segment, needed *ranges.Set, end uint64) error {
	fsys := q.store.cfg.FS
	f, err := fsys.Create(seg.path)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(seg.encode(), 0); err == nil {
		err = q.copyMessages(seg, f, needed)
	}
	seg.end, seg.synced = end, end
	if err == nil {
		seg.slotsAt, seg.fileSize, err = seg.seal(f, seg.key)
	}
	seg.contents = nil
	if err == nil && !q.volatile {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil || q.volatile {
		return err
	}
	final := q.store.path(segmentName(q.id, seg.key, segmentSuffix))
	if err := fsys.Rename(seg.path, final); err != nil {
		return err
	}
	seg.path = final
	return q.store.SyncNames()
}

func (q *Queue) copyMessages(seg *segment, f vfs.File, needed *ranges.Set) (err error) {
	out := NewBlock()
	defer func() { out.Release() }()
	flush := func() {
		if out.Len() > 0 && err == nil {
			_, err = f.WriteAt(out.encode(seg.key), seg.size)
			seg.addBlock(out)
		}
		out.Release()
		out = NewBlock()
	}
	readErr := Each(&needed.Map, q.readFile, func(number uint64, m protocol.Message, due int64) bool {
		out.Copy(m, number, due)
		if len(out.buf.B) >= readSize {
			flush()
		}
		return err == nil
	})
	flush()
	return errors.Join(readErr, err)
}
