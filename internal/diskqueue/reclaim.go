package diskqueue

import (
	"errors"
	"slices"
	"time"

	"nsq/internal/vfs"
)

const (
	// idleFileTime is how long an unused segment keeps its file and its slots.
	idleFileTime = 2 * time.Second

	// idleQueueTime is how long the active segment is spared after its last use.
	idleQueueTime = 5 * time.Second
)

// Release is the one place where segments go: those with no number that the
// owner needs. The active one stays unless it is idle or space is short. No
// append may be under way whose messages needed does not know yet.
func (q *Queue) Release(now time.Time, short bool, needed func(lo, hi uint64) bool) {
	q.writeMu.Lock()
	defer q.writeMu.Unlock()
	// needed takes the owner's locks, so it is called without q.mu. With writeMu
	// held, no segment grows.
	q.mu.Lock()
	candidates := slices.Clone(q.segments)
	if seg := q.active; seg != nil && !short && !seg.syncFailed && !seg.idleFor(now, idleQueueTime) {
		candidates = candidates[:len(candidates)-1]
	}
	q.mu.Unlock()
	if gone := slices.DeleteFunc(candidates, func(s *segment) bool { return needed(s.first, s.end) }); len(gone) > 0 {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.retire(gone)
	}
}

// retire turns those of gone that are still segments into spares.
func (q *Queue) retire(gone []*segment) {
	isGone := make(map[*segment]bool, len(gone))
	for _, seg := range gone {
		isGone[seg] = true
	}
	q.segments = slices.DeleteFunc(q.segments, func(seg *segment) bool {
		if isGone[seg] {
			seg.used = true // so that it stays until the second Tidy from now
			q.spares = append(q.spares, seg)
			q.addDiskBytes(-seg.size)
		}
		return isGone[seg]
	})
	if isGone[q.active] {
		q.active = nil
	}
	if !slices.ContainsFunc(q.segments, func(s *segment) bool { return s.syncFailed }) {
		q.syncErr = nil
	}
}

func (s *segment) idleFor(now time.Time, d time.Duration) bool {
	return !s.used && s.pins == 0 && now.Sub(s.idleSince) >= d
}

// Tidy is the queue's housekeeping, for one goroutine to call a few times a
// second. It seals full segments, removes spares that were not reused, and lets
// go of idle buffers and files. What fails is tried again.
func (q *Queue) Tidy(now time.Time) error {
	q.cache.expire(false)
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, seg := range q.segments {
		if seg.used {
			seg.used, seg.idleSince = false, now
		} else if seg.idleFor(now, idleFileTime) {
			q.closeFile(seg)
			if seg.sealed() {
				seg.slots = nil
			}
		}
	}
	err := q.removeSpares(q.store.Health() != nil)
	if q.store.Health() != nil {
		return err // an index can wait for space
	}
	return errors.Join(err, q.sealSegments())
}

// removeSpares lets go of q.mu while it removes: a large file takes long.
func (q *Queue) removeSpares(all bool) (err error) {
	var gone []*segment
	q.spares = slices.DeleteFunc(q.spares, func(seg *segment) bool {
		keep := seg.pins > 0 || seg.used && !all
		seg.used = false
		if !keep {
			q.closeFile(seg)
			gone = append(gone, seg)
		}
		return !keep
	})
	for _, seg := range gone {
		q.mu.Unlock()
		failure := vfs.Discard(q.store.cfg.FS, seg.path)
		q.mu.Lock()
		if failure != nil {
			q.spares, err = append(q.spares, seg), failure
		}
	}
	return err
}

// sealSegments seals only what is synced, so that a start can rely on an index.
// It lets go of q.mu while it writes.
func (q *Queue) sealSegments() error {
	for !q.volatile {
		i := slices.IndexFunc(q.segments, func(s *segment) bool { return !s.sealed() && s != q.active && s.synced >= s.end })
		if i < 0 {
			break
		}
		seg := q.segments[i]
		f, err := q.pin(seg)
		if err != nil {
			return err
		}
		q.mu.Unlock()
		slotsAt, end, err := seg.seal(f, seg.key)
		q.mu.Lock()
		q.unpin(seg)
		if err != nil {
			return q.store.noteFailure(err)
		}
		seg.contents, seg.slotsAt, seg.fileSize = nil, slotsAt, max(seg.fileSize, end)
	}
	return nil
}

// Close seals the queue and closes its files. It does not sync.
func (q *Queue) Close() error {
	q.cache.expire(true)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.active = nil
	err := q.removeSpares(true)
	if q.store.Health() == nil {
		q.sealSegments() // without an index the next start only takes longer
	}
	for len(q.open) > 0 {
		q.closeFile(q.open[0])
	}
	return err
}

// errInUse means that a reader has yet to let go of a segment.
var errInUse = errors.New("a segment is still being read")

// Destroy removes the queue's files, once appends have ended for good. If it
// fails it can be called again.
func (q *Queue) Destroy() error {
	q.cache.expire(true)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.retire(q.segments)
	if err := q.removeSpares(true); err != nil || len(q.spares) == 0 {
		return err
	}
	return errInUse
}
