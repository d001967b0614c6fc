package diskqueue

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/internal/vfs"
)

// Recovered is a queue that Open found.
type Recovered struct {
	ID       uint64
	Name     string            // empty if no header is intact
	Contents ranges.Map[int64] // each stored number's due time: Unix ns, or 0
	End      uint64            // above every number in its files
	LastID   protocol.ID

	queue *Queue
}

// Resume returns the queue, for use under that name. synced says whether its
// files are known to be synced, as after a clean stop.
func (r *Recovered) Resume(name string, synced bool) *Queue {
	q := r.queue
	q.name = name
	if synced {
		for _, seg := range q.segments {
			seg.synced = seg.end
		}
	}
	return q
}

// recover reads every segment's header, and its summary or else its records.
func (s *Store) recover() ([]*Recovered, error) {
	names, err := s.cfg.FS.List(s.cfg.Dir)
	if err != nil {
		return nil, err
	}
	found := map[uint64]*Recovered{}
	for _, name := range names {
		if strings.HasSuffix(name, tempSuffix) {
			s.leftovers = append(s.leftovers, s.path(name))
		} else if id, k, ok := parseSegmentName(name); ok {
			seg := &segment{segmentHeader: segmentHeader{key: k, queueID: id}, path: s.path(name), inherited: true}
			if err := s.recoverSegment(seg, found); err != nil {
				return nil, err
			}
		}
	}
	for _, r := range found {
		s.leftovers = append(s.leftovers, r.arrange()...)
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *Recovered) int { return cmp.Compare(a.ID, b.ID) }), nil
}

// recoverSegment adds seg to its queue. Should the header be damaged, seg has
// what its file name says.
func (s *Store) recoverSegment(seg *segment, found map[uint64]*Recovered) error {
	f, err := s.cfg.FS.Open(seg.path)
	if err != nil {
		return err
	}
	defer f.Close()
	if seg.fileSize, err = f.Size(); err != nil {
		return err
	}
	head, err := vfs.ReadUpTo(f, make([]byte, segmentHeaderSize), 0)
	if err != nil {
		return err
	}
	preambleOK, err := checkPreamble(seg.path, head)
	if err != nil {
		return err
	}
	header, headerOK := decodeSegmentHeader(head)
	if headerOK {
		seg.segmentHeader = header
	}
	r := found[seg.queueID]
	if r == nil {
		r = &Recovered{ID: seg.queueID, queue: s.NewQueue(seg.queueID, "", false)}
		found[r.ID] = r
	}
	end, err := r.queue.recoverIndex(seg, f, seg.key.decodeSeal(head))
	if err != nil {
		return err
	}
	if !headerOK {
		seg.first = seg.contents.Min()
	}
	if seg.count > 0 && !(preambleOK && headerOK) {
		r.queue.noteDamage(seg, 0, segmentHeaderSize)
	}
	r.Name, r.End = cmp.Or(r.Name, seg.name), max(r.End, end, header.first)
	r.queue.segments = append(r.queue.segments, seg)
	return nil
}

// recoverIndex fills in seg's index, and returns a number above all in the file.
func (q *Queue) recoverIndex(seg *segment, f vfs.File, summaryAt int64) (end uint64, err error) {
	sealed := summaryAt > 0
	if sealed {
		var ok bool
		if seg.index, ok, err = readSummary(f, seg.key, summaryAt); ok || err != nil {
			return seg.end, err
		}
	}
	found, err := scanSegment(f, seg.key, sealed)
	if err != nil {
		return 0, err
	}
	seg.index = found.index
	for d := range found.damaged.All() {
		q.noteDamage(seg, int64(d.Lo), int64(d.Hi))
	}
	switch {
	case sealed:
		q.noteDamage(seg, min(seg.size, summaryAt), summaryAt+recordHeaderSize)
	case !found.ended && seg.fileSize > seg.size:
		q.store.cfg.Log.Warn("dropping a write that was cut short", "file", seg.path, "offset", seg.size)
	}
	return found.highest, nil
}

type scanResult struct {
	index
	damaged ranges.Set // byte offsets
	ended   bool       // the end mark was found
	highest uint64     // like index.end, but with the records of a dropped append
}

// scanSegment builds an index from the records. The last append is dropped if
// its end was never written, which in a sealed segment it was.
func scanSegment(f vfs.File, k key, sealed bool) (scanResult, error) {
	found := scanResult{index: newIndex(0)}
	var pending []placed
	good := int64(segmentHeaderSize)
	commit := func() {
		for _, p := range pending {
			found.add(p)
		}
		pending = pending[:0]
	}
	for r, err := range k.scan(f, good, readSize) {
		if err != nil {
			return found, err
		}
		found.ended = r.kind == kindEnd || r.kind == kindSummary || r.kind == kindSlots
		if !found.ended && (!r.holdsMessages() || r.first < found.highest) {
			continue
		}
		found.damaged.Add(uint64(good), uint64(r.offset))
		good = r.end()
		if found.ended {
			break
		}
		found.highest = r.first + uint64(r.count)
		pending = append(pending, placed{r.first, found.highest, r.due, protocol.Message(r.payload).ID(), r.offset, r.end()})
		if r.flags&flagMore == 0 {
			commit()
		}
	}
	if found.ended || sealed {
		commit()
	}
	return found, nil
}

// arrange puts the segments in order and returns the files to remove: empty
// segments, and those that a rewrite has replaced.
func (r *Recovered) arrange() (unwanted []string) {
	q := r.queue
	slices.SortStableFunc(q.segments, func(a, b *segment) int {
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(b.generation, a.generation))
	})
	q.segments = slices.DeleteFunc(q.segments, func(seg *segment) bool {
		if seg.count == 0 || seg.end <= q.end {
			unwanted = append(unwanted, seg.path)
			return true
		}
		seg.first, q.end = max(seg.first, q.end), seg.end
		for s := range seg.contents.Within(seg.first, seg.end) {
			r.Contents.Put(s.Lo, s.Hi, s.Value)
		}
		if seg.slotsAt > 0 {
			seg.contents, seg.synced = nil, seg.end
		}
		r.LastID = max(r.LastID, seg.ids.max)
		q.addDiskBytes(seg.size)
		return false
	})
	return unwanted
}
