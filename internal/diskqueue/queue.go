package diskqueue

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nsq/internal/vfs"
)

const (
	// minSegmentBytes is the size of a queue's segments while its consumers keep
	// up. They are soon finished and reused, before the kernel writes them back.
	minSegmentBytes = 2 << 20

	// backlogPerSegment is how many times its size a queue is when a larger
	// segment is full.
	backlogPerSegment = 3

	extendBytes = 256 << 10

	// A backlog is a flood from this size and this rate of growth on.
	floodBytes             = 256 << 20
	floodMessagesPerSecond = 1_000_000
)

// A Queue stores one topic's messages. It is safe for concurrent use.
type Queue struct {
	store    *Store
	id       uint64
	name     string
	volatile bool
	cache    cache

	diskBytes    atomic.Int64
	damagedBytes atomic.Int64

	syncMu  sync.Mutex // held during a sync
	writeMu sync.Mutex // held during an append; active changes only under it

	mu        sync.Mutex // guards the fields below, and the segments'
	segments  []*segment // in order of number
	active    *segment   // the last of them, while it takes appends
	spares    []*segment // no longer needed: soon reused or removed
	open      []*segment // those with a file
	end       uint64     // above every number appended
	syncErr   error      // why a segment has syncFailed
	beingRead bool       // from its files, since the active segment was started
}

// NewQueue returns an empty queue, which has no file until its first append. A
// volatile queue's files do not outlast a restart.
func (s *Store) NewQueue(id uint64, name string, volatile bool) *Queue {
	return &Queue{store: s, id: id, name: name, volatile: volatile, cache: cache{store: s}}
}

// DiskBytes returns the size of the queue's records.
func (q *Queue) DiskBytes() int64 { return q.diskBytes.Load() }

// DamagedBytes returns how many of its stored bytes were found unreadable.
func (q *Queue) DamagedBytes() int64 { return q.damagedBytes.Load() }

// Append writes a block whose numbers are above all before, failed ones too.
// Once it returns nil the messages survive the process; after an error none of
// them is stored. It reports whether the block has filled a segment, which is a
// good time to call Release.
func (q *Queue) Append(b *Block) (filled bool, err error) {
	if err := q.store.Health(); vfs.IsFull(err) {
		return false, err
	}
	q.writeMu.Lock()
	defer q.writeMu.Unlock()
	seg, f, err := q.segmentFor(b)
	if err != nil {
		return false, q.store.noteFailure(err)
	}
	data := b.encode(seg.key)
	fileSize := q.extend(f, seg.fileSize, seg.size+int64(len(data)))
	if _, err = f.WriteAt(data, seg.size); err != nil {
		// Hide what did get written, and write nothing more in front of it.
		f.WriteAt(seg.key.appendRecord(nil, kindEnd, nil), seg.size)
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	q.unpin(seg)
	if err != nil {
		q.active = nil
		return false, q.store.noteFailure(err)
	}
	seg.fileSize = fileSize
	seg.addBlock(b)
	q.end = seg.end
	q.addDiskBytes(int64(len(b.buf.B)))
	if !q.fits(seg, b) { // the next block is probably like this one
		q.endSegment()
	}
	return q.active == nil, nil
}

var zeros [extendBytes]byte

// extend returns the size that a file has once it is written up to end. A busy
// file is first extended with zeros, in aligned steps: the kernel then caches it
// in large folios, which are cheaper to fill, to write back and to read.
func (q *Queue) extend(f vfs.File, size, end int64) int64 {
	for size >= extendBytes && size < end {
		next := min((size/extendBytes+1)*extendBytes, q.store.cfg.MaxSegmentBytes)
		if next <= size {
			break
		}
		if _, err := f.WriteAt(zeros[:next-size], size); err != nil {
			break // the append will tell whether that matters
		}
		size = next
	}
	return max(size, end)
}

// segmentFor returns the pinned segment to which b is to be written.
func (q *Queue) segmentFor(b *Block) (*segment, vfs.File, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.syncErr != nil {
		return nil, nil, q.syncErr
	}
	if q.active == nil || q.active.syncFailed || !q.fits(q.active, b) {
		q.endSegment()
		if err := q.startSegment(b.First()); err != nil {
			return nil, nil, err
		}
	}
	f, err := q.pin(q.active)
	return q.active, f, err
}

// fits reports whether seg may grow by b. Segments grow with the backlog, and
// a reused file is filled.
func (q *Queue) fits(seg *segment, b *Block) bool {
	limit := min(max(minSegmentBytes, q.DiskBytes()/backlogPerSegment, seg.fileSize), q.store.cfg.MaxSegmentBytes)
	return seg.size+int64(len(b.buf.B))+recordHeaderSize <= limit
}

// startSegment makes a new active segment, from a spare file if there is one:
// overwriting cached pages is several times as fast as allocating them.
func (q *Queue) startSegment(first uint64) error {
	fsys := q.store.cfg.FS
	seg := q.newSegment(first, 0, q.suffix())
	open := fsys.Create
	for i, spare := range slices.Backward(q.spares) {
		if spare.pins > 0 || spare.syncFailed || spare.generation > 0 {
			continue
		}
		q.closeFile(spare)
		if fsys.Rename(spare.path, seg.path) == nil {
			open, seg.fileSize, seg.slots = fsys.Open, spare.fileSize, spare.slots[:0]
			q.spares = slices.Delete(q.spares, i, i+1)
		}
		break
	}
	f, err := open(seg.path)
	if err == nil {
		q.opened(seg, f)
		_, err = f.WriteAt(seg.key.appendRecord(seg.encode(), kindEnd, nil), 0)
	}
	if err != nil {
		seg.syncFailed = true // so that it is removed, not reused
		q.spares = append(q.spares, seg)
		return err
	}
	seg.named, seg.started, q.beingRead = q.store.nameChanged(), time.Now(), false
	q.segments, q.active = append(q.segments, seg), seg
	q.addDiskBytes(seg.size)
	return nil
}

// endSegment leaves the queue with no active segment.
func (q *Queue) endSegment() {
	if seg := q.active; seg != nil {
		seg.flooded = q.flooding(seg)
	}
	q.active = nil
}

// flooding reports whether a segment that has just filled is better left out of
// the kernel's cache once it is synced. A deep backlog that nobody reads would
// push all else out of it, and new pages cost more than those just given back:
// on a virtual machine, as much as all the rest of a publish. The price is a
// drain from the disk; one that took messages this fast outruns their consumers.
func (q *Queue) flooding(seg *segment) bool {
	return !q.beingRead && q.DiskBytes() > floodBytes &&
		float64(seg.count) > floodMessagesPerSecond*time.Since(seg.started).Seconds()
}

func (q *Queue) suffix() string {
	if q.volatile {
		return tempSuffix
	}
	return segmentSuffix
}

func (q *Queue) addDiskBytes(n int64) {
	q.diskBytes.Add(n)
	q.store.diskBytes.Add(n)
}
