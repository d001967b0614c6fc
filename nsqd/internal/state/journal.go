package state

import (
	"encoding/binary"

	"nsq/internal/diskqueue"
	"nsq/internal/ranges"
)

// A Mark is what is known of an unfinished message besides its number.
//
//	| due time in ms, or 0: 47 | dead 1 | deliveries so far 16 |
type Mark uint64

const (
	deadBit = 1 << 16
	maxDue  = 1<<47 - 1
)

// Waiting marks a message that is ready, or in flight, after so many deliveries.
func Waiting(deliveries uint16) Mark { return Mark(deliveries) }

// Dead marks a message that has used up its attempts.
func Dead(deliveries uint16) Mark { return Mark(deliveries) | deadBit }

// Until returns m with a due time. In the journal that is Unix time.
func (m Mark) Until(dueMs int64) Mark { return m%(2*deadBit) | Mark(min(max(dueMs, 0), maxDue))<<17 }

// Due returns the due time in milliseconds, or 0.
func (m Mark) Due() int64 { return int64(m >> 17) }

// Deliveries returns how often the message has been delivered.
func (m Mark) Deliveries() uint16 { return uint16(m) }

// IsDead reports whether the message has used up its attempts.
func (m Mark) IsDead() bool { return m&deadBit != 0 }

// Progress is what a channel has done with its messages. A topic's Finished are
// the numbers that left its backlog for no channel.
type Progress struct {
	Finished ranges.Set
	Marks    ranges.Map[Mark]
	End      uint64 // above every number that the journal names
}

// Finish notes that those messages are no longer owed.
func (p *Progress) Finish(lo, hi uint64) {
	p.Finished.Add(lo, hi)
	p.Marks.Delete(lo, hi)
}

// maxEntrySize bounds how much progress one flipped bit can cost.
const maxEntrySize = 16 << 10

// An Update is progress on its way to the journal. Each entry is the tag, an ID
// and steps, all varints:
//
//	| distance from the last step's end | count * 2 + marked | if marked, the Mark |
type Update struct {
	entries diskqueue.Entries
	entry   []byte
	id, at  uint64
}

// Finish adds that id is no longer owed those messages.
func (u *Update) Finish(id, lo, hi uint64) { u.step(id, lo, hi, 0) }

// Mark adds what is now known of those messages of id.
func (u *Update) Mark(id, lo, hi uint64, m Mark) {
	u.step(id, lo, hi, 1)
	u.entry = binary.AppendUvarint(u.entry, uint64(m))
}

func (u *Update) step(id, lo, hi, marked uint64) {
	if len(u.entry) == 0 || id != u.id || len(u.entry) > maxEntrySize {
		u.endEntry()
		u.entry, u.id, u.at = binary.AppendUvarint(append(u.entry, tagProgress), id), id, 0
	}
	u.entry = binary.AppendUvarint(binary.AppendVarint(u.entry, int64(lo-u.at)), (hi-lo)*2+marked)
	u.at = hi
}

func (u *Update) endEntry() {
	if len(u.entry) > 0 {
		u.entries.Add(u.entry)
		u.entry = u.entry[:0]
	}
}

// replay applies one entry, and reports whether all of it made sense.
func replay(entry []byte, progress map[uint64]*Progress) bool {
	ok := true
	next := func() uint64 {
		v, n := binary.Uvarint(entry)
		ok, entry = ok && n > 0, entry[max(n, 0):]
		return v
	}
	id := next()
	p := progress[id]
	if p == nil {
		p = new(Progress)
		progress[id] = p
	}
	for at := uint64(0); ok && len(entry) > 0; {
		zigzag, size := next(), next()
		lo := at + (zigzag>>1 ^ -(zigzag & 1))
		var m Mark
		at = lo + size/2
		if size%2 == 1 {
			m = Mark(next())
		}
		if !ok || max(lo, at) >= maxNumber {
			return false
		}
		p.End = max(p.End, at)
		if size%2 == 1 {
			p.Marks.Put(lo, at, m)
		} else {
			p.Finish(lo, at)
		}
	}
	return ok
}

// Record appends an update to the journal, where it survives the process. If
// that fails the journal is Stale.
func (s *State) Record(u *Update) error {
	u.endEntry()
	if u.entries.Empty() {
		return nil
	}
	return s.journal.Append(&u.entries)
}

// Stale reports whether the journal lacks something.
func (s *State) Stale() bool { return s.journal.Broken() }

// Bloated reports whether the journal has grown enough to pay for Replace.
func (s *State) Bloated() bool { return s.journal.Bloated() }

// Replace makes u, which must be everyone's whole progress, the new journal. No
// Record may run between the collecting of u and Replace's return.
func (s *State) Replace(u *Update) error {
	u.endEntry()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.encodeCatalog(&u.entries)
	return s.journal.Rewrite(&u.entries)
}
