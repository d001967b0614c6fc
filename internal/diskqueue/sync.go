package diskqueue

import (
	"slices"

	"nsq/internal/bufpool"
	"nsq/internal/vfs"
)

// Sync makes what was appended before the call survive power loss. After a
// failed sync nothing is known of that file, so the queue refuses appends and
// syncs until Compact has copied the file or Release has dropped it.
func (q *Queue) Sync() error {
	q.syncMu.Lock()
	defer q.syncMu.Unlock()
	q.mu.Lock()
	defer q.mu.Unlock()
	end := q.end
	for q.syncErr == nil {
		i := slices.IndexFunc(q.segments, func(s *segment) bool { return s.synced < min(s.end, end) })
		if i < 0 {
			return nil
		}
		if err := q.syncSegment(q.segments[i]); err != nil {
			return q.store.noteFailure(err)
		}
	}
	return q.syncErr
}

// syncSegment lets go of q.mu while it waits for the device.
func (q *Queue) syncSegment(seg *segment) error {
	f, err := q.pin(seg)
	if err != nil {
		return err
	}
	end, size, inherited, flooded := seg.end, seg.size, seg.inherited, seg.flooded
	q.mu.Unlock()
	var syncErr error
	if inherited {
		err = writeAgain(f, size)
	}
	if err == nil {
		syncErr = f.Sync()
		err = syncErr
	}
	if err == nil {
		err = q.store.syncName(seg.named)
	}
	if err == nil && flooded {
		vfs.Advise(f, vfs.Uncached)
	}
	q.mu.Lock()
	q.unpin(seg)
	switch {
	case syncErr != nil:
		seg.syncFailed = true
		if slices.Contains(q.segments, seg) {
			q.syncErr = err
		}
	case err == nil:
		seg.synced = end
	}
	return err
}

// writeAgain writes the start of a file over itself. After a failed sync the
// kernel keeps the pages but takes them for clean, so a later sync skips them,
// and a process that follows a crash cannot know whether that has happened.
func writeAgain(f vfs.File, size int64) error {
	buf := bufpool.Get(readSize)
	defer buf.Put()
	for at := int64(0); at < size; at += readSize {
		data, err := vfs.ReadUpTo(f, buf.B[:min(readSize, size-at)], at)
		if err == nil {
			_, err = f.WriteAt(data, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
