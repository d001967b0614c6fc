package diskqueue

import (
	"math"
	"slices"
	"sort"

	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/internal/vfs"
)

// An index says what a segment holds and where. Sealing writes it behind the
// records as two records of 64-bit words:
//
//	summary  end number, lowest ID, highest ID; then lo, hi, due for each range
//	slots    first number, offset, lowest ID, highest ID for each slot
//
// A start reads only summaries. Slots are in memory while the segment is read.
type index struct {
	end   uint64 // above every number in the segment
	size  int64  // where its records end
	count uint64
	ids   idRange

	slots    []slot
	contents *ranges.Map[int64] // due times by number; nil once sealed
	slotsAt  int64              // 0 until sealed
}

// A slot is one large record, or up to recordSize bytes of small ones.
type slot struct {
	first  uint64
	offset int64
	ids    idRange
}

// An idRange has both its ends. Only imported IDs do not rise with numbers.
type idRange struct{ min, max protocol.ID }

func (r idRange) has(id protocol.ID) bool { return r.min <= id && id <= r.max }
func (r idRange) join(o idRange) idRange  { return idRange{min(r.min, o.min), max(r.max, o.max)} }

// A placed is a record of messages, by its place in a file.
type placed struct {
	lo, hi   uint64
	due      int64
	id       protocol.ID
	from, to int64
}

func newIndex(first uint64) index {
	return index{end: first, size: segmentHeaderSize, ids: idRange{min: math.MaxUint64}, contents: new(ranges.Map[int64])}
}

func (x *index) sealed() bool { return x.contents == nil }

func (x *index) add(r placed) {
	ids := idRange{r.id, r.id + protocol.ID(r.hi-r.lo-1)}
	if n := len(x.slots); n > 0 && r.to-x.slots[n-1].offset <= recordSize {
		x.slots[n-1].ids = x.slots[n-1].ids.join(ids)
	} else {
		x.slots = append(x.slots, slot{r.lo, r.from, ids})
	}
	x.contents.Put(r.lo, r.hi, r.due)
	x.end, x.size, x.count, x.ids = r.hi, r.to, x.count+r.hi-r.lo, x.ids.join(ids)
}

// addBlock adds a block that was written where the records ended.
func (x *index) addBlock(b *Block) {
	base := x.size
	for _, r := range b.records {
		id := protocol.Message(b.buf.B[r.from:]).ID()
		x.add(placed{r.first, r.first + r.count, r.due, id, base + int64(r.from-recordHeaderSize), base + int64(r.to)})
	}
}

// boundary returns where slot i begins, or for len(x.slots) where the last ends.
func (x *index) boundary(i int) (number uint64, offset int64) {
	if i == len(x.slots) {
		return x.end, x.size
	}
	return x.slots[i].first, x.slots[i].offset
}

// extent returns the bytes to read for want messages from n on, and the first
// number beyond them.
func (x *index) extent(n, want uint64) (from, to int64, next uint64) {
	i := sort.Search(len(x.slots), func(i int) bool { return x.slots[i].first > n })
	next, to = x.boundary(i)
	if i == 0 {
		return to, to, next
	}
	from = x.slots[i-1].offset
	for i++; i <= len(x.slots) && next-n < want; i++ {
		number, offset := x.boundary(i)
		if offset-from > readSize {
			break
		}
		next, to = number, offset
	}
	return from, to, next
}

// seal writes the index of a segment that will not be appended to again, and
// returns where the slots are and where the file ends. It needs no sync: a
// segment without an index is scanned.
func (x *index) seal(f vfs.File, k key) (slotsAt, end int64, err error) {
	data := make([]byte, 0, 3*recordHeaderSize+8*(3+3*x.contents.Spans()+4*len(x.slots)))
	data = k.appendRecord(data, kindEnd, nil)

	start := len(data)
	data = appendWords(data[:start+recordHeaderSize], x.end, uint64(x.ids.min), uint64(x.ids.max))
	for s := range x.contents.All() {
		data = appendWords(data, s.Lo, s.Hi, uint64(s.Value))
	}
	k.finish(data[start:], recordHeader{kind: kindSummary})

	start = len(data)
	slotsAt, data = x.size+int64(start), data[:start+recordHeaderSize]
	for _, s := range x.slots {
		data = appendWords(data, s.first, uint64(s.offset), uint64(s.ids.min), uint64(s.ids.max))
	}
	k.finish(data[start:], recordHeader{kind: kindSlots})

	if _, err = f.WriteAt(data, x.size); err == nil {
		_, err = f.WriteAt(k.encodeSeal(x.size+recordHeaderSize), sealAt)
	}
	return slotsAt, x.size + int64(len(data)), err
}

func appendWords(dst []byte, words ...uint64) []byte {
	for _, w := range words {
		dst = be.AppendUint64(dst, w)
	}
	return dst
}

// readWords returns the payload of the record at offset and where it ends, or
// nil if no record of that kind is there.
func readWords(f vfs.File, k key, kind recordKind, offset int64) (words []uint64, end int64, err error) {
	for r, err := range k.scan(f, offset, 4<<10) {
		if err != nil || r.offset != offset || r.kind != kind {
			return nil, 0, err
		}
		words = make([]uint64, len(r.payload)/8)
		for i := range words {
			words[i] = be.Uint64(r.payload[8*i:])
		}
		return words, r.end(), nil
	}
	return nil, 0, nil
}

// readSummary returns a sealed segment's index, with contents and without slots.
func readSummary(f vfs.File, k key, offset int64) (x index, ok bool, err error) {
	words, end, err := readWords(f, k, kindSummary, offset)
	if len(words) < 3 || len(words)%3 != 0 || words[0] > maxNumber {
		return x, false, err
	}
	x = newIndex(words[0])
	x.size, x.slotsAt, x.ids = offset-recordHeaderSize, end, idRange{protocol.ID(words[1]), protocol.ID(words[2])}
	for w := range slices.Chunk(words[3:], 3) {
		x.contents.Put(w[0], min(w[1], x.end), int64(w[2]))
	}
	x.count = x.contents.Len()
	return x, true, nil
}

// readSlots returns a sealed segment's slots, or nil if they are damaged.
func (x *index) readSlots(f vfs.File, k key) ([]slot, error) {
	words, _, err := readWords(f, k, kindSlots, x.slotsAt)
	var slots []slot
	var last slot
	for w := words; len(w) >= 4; w = w[4:] {
		s := slot{w[0], int64(w[1]), idRange{protocol.ID(w[2]), protocol.ID(w[3])}}
		if s.offset <= last.offset || s.offset >= x.size || s.first < last.first || s.first >= x.end {
			return nil, nil
		}
		slots, last = append(slots, s), s
	}
	return slots, err
}
