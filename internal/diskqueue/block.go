package diskqueue

import (
	"iter"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"nsq/internal/bufpool"
	"nsq/internal/protocol"
)

// A Record is messages with consecutive numbers and IDs that share a timestamp,
// an attempt count and a due time.
type Record struct {
	First, End uint64
	Due        int64            // Unix ns, or 0 for no delay
	Frames     protocol.Message // valid while its Block is
}

// Cut returns the part of r from lo to hi, which must overlap it.
func (r Record) Cut(lo, hi uint64) Record {
	if lo > r.First {
		r.First, r.Frames = lo, skipFrames(r.Frames, lo-r.First)
	}
	if hi < r.End {
		rest := skipFrames(r.Frames, hi-r.First)
		r.End, r.Frames = hi, r.Frames[:len(r.Frames)-len(rest)]
	}
	return r
}

// A Block is records in a pooled buffer, laid out as they are on disk. One
// goroutine builds it; after that it is shared and does not change.
type Block struct {
	buf     *bufpool.Buffer
	records []blockRecord
	count   int
	refs    atomic.Int32
	holds   atomic.Int32 // see Store.Hold
}

type blockRecord struct {
	first    uint64
	due      int64 // until the block is stamped, the delay
	count    uint64
	from, to int // of the frames, in buf
}

var blocks = sync.Pool{New: func() any { return new(Block) }}

// NewBlock returns an empty block with one reference.
func NewBlock() *Block {
	b := blocks.Get().(*Block)
	b.refs.Store(1)
	return b
}

// Retain adds a reference.
func (b *Block) Retain() *Block {
	b.refs.Add(1)
	return b
}

// Release drops a reference. A nil block is ignored.
func (b *Block) Release() {
	if b == nil {
		return
	}
	switch refs := b.refs.Add(-1); {
	case refs < 0:
		panic("diskqueue: block released twice")
	case refs == 0:
		b.buf.Put()
		b.buf, b.records, b.count = nil, b.records[:0], 0
		blocks.Put(b)
	}
}

// Len returns the number of messages.
func (b *Block) Len() int { return b.count }

// Size returns the memory that the block takes.
func (b *Block) Size() int {
	if b.buf == nil {
		return 0
	}
	return cap(b.buf.B)
}

// BodyBytes returns the total size of the bodies in a block that was built here.
func (b *Block) BodyBytes() int {
	return len(b.buf.B) - len(b.records)*recordHeaderSize - b.count*protocol.MessageHeaderSize
}

// First returns the lowest number in the block, which must not be empty.
func (b *Block) First() uint64 { return b.records[0].first }

// End returns the number after the highest in the block.
func (b *Block) End() uint64 { return b.Record(len(b.records) - 1).End }

// Records returns the number of records.
func (b *Block) Records() int { return len(b.records) }

// Record returns the i'th record.
func (b *Block) Record(i int) Record {
	r := &b.records[i]
	return Record{r.first, r.first + r.count, r.due, b.buf.B[r.from:r.to]}
}

// Seek returns the first record that ends above n.
func (b *Block) Seek(n uint64) (Record, bool) {
	i := sort.Search(len(b.records), func(i int) bool { return b.records[i].first+b.records[i].count > n })
	if i == len(b.records) {
		return Record{}, false
	}
	return b.Record(i), true
}

// Has reports whether message n is in the block. A nil block has none.
func (b *Block) Has(n uint64) bool {
	if b == nil {
		return false
	}
	r, ok := b.Seek(n)
	return ok && r.First <= n
}

// SizeFor returns what Size will be once there is room for that many more
// messages and body bytes.
func (b *Block) SizeFor(bytes, messages int) int {
	need := bytes + messages*protocol.MessageHeaderSize
	need += (2 + min(messages-1, need/(recordSize/2))) * recordHeaderSize // the end mark too
	switch {
	case b.buf == nil:
		return bufpool.Capacity(need)
	case len(b.buf.B)+need <= cap(b.buf.B):
		return cap(b.buf.B)
	}
	return bufpool.Capacity(max(len(b.buf.B)+need, 2*len(b.buf.B)))
}

// Resize moves the block to a buffer of a size that SizeFor returned.
func (b *Block) Resize(size int) {
	if b.buf == nil {
		b.buf = bufpool.Get(size)
	} else if size != cap(b.buf.B) {
		b.buf = b.buf.Move(size)
	}
}

// Shrink moves a block that is mostly empty to a smaller buffer, before it is
// shared and kept.
func (b *Block) Shrink() {
	if size := bufpool.Capacity(len(b.buf.B) + recordHeaderSize); size < cap(b.buf.B)/2 {
		b.Resize(size)
	}
}

// Fits reports whether Add can take a body of that size without growing.
func (b *Block) Fits(size int) bool {
	return b.buf != nil && len(b.buf.B)+size+protocol.MessageHeaderSize+2*recordHeaderSize <= cap(b.buf.B)
}

// Add appends a new message and returns the room for its body. The block must
// be stamped before it is read.
func (b *Block) Add(size int, delay time.Duration) []byte {
	n := len(b.records)
	m := b.extend(size, n > 0 && b.records[n-1].due == int64(delay), blockRecord{due: int64(delay)})
	m.Init(size)
	return m[protocol.MessageHeaderSize:]
}

// Added yields the body and the delay of each message in a block that has not
// been stamped.
func (b *Block) Added() iter.Seq2[[]byte, time.Duration] {
	return func(yield func([]byte, time.Duration) bool) {
		for _, r := range b.records {
			for m := protocol.Message(b.buf.B[r.from:r.to]); len(m) > 0; m = m.Next() {
				if !yield(m.Body(), time.Duration(r.due)) {
					return
				}
			}
		}
	}
}

// Copy appends a message that has its ID already, under a number above End.
func (b *Block) Copy(m protocol.Message, number uint64, due int64) {
	join := false
	if n := len(b.records); n > 0 {
		r := b.Record(n - 1)
		join = r.End == number && r.Due == due && r.Frames.Timestamp() == m.Timestamp() &&
			r.Frames.Attempts() == m.Attempts() && r.Frames.ID()+protocol.ID(r.End-r.First) == m.ID()
	}
	copy(b.extend(len(m.Body()), join, blockRecord{first: number, due: due}), m)
}

// extend makes room for one frame: in the last record if it may join that and
// fits there, and otherwise in fresh.
func (b *Block) extend(bodySize int, join bool, fresh blockRecord) protocol.Message {
	if !b.Fits(bodySize) {
		b.Resize(b.SizeFor(bodySize, 1))
	}
	at, size := len(b.buf.B), protocol.MessageHeaderSize+bodySize
	if !join || at+size-b.records[len(b.records)-1].from > recordSize-recordHeaderSize {
		at += recordHeaderSize
		fresh.from = at
		b.records = append(b.records, fresh)
	}
	r := &b.records[len(b.records)-1]
	r.to = at + size
	r.count++
	b.count++
	b.buf.B = b.buf.B[:r.to]
	return b.buf.B[at:]
}

func skipFrames(m protocol.Message, n uint64) protocol.Message {
	for range n {
		m = m.Next()
	}
	return m
}

// Stamp gives the added messages their numbers from first on, their timestamp,
// their due times, and IDs above last. clock is protocol.FirstID of the
// timestamp. It returns the highest ID.
func (b *Block) Stamp(first uint64, timestamp int64, last, clock protocol.ID) protocol.ID {
	const ms = int64(time.Millisecond)
	for i := range b.records {
		r := &b.records[i]
		r.first, first = first, first+r.count
		if r.due != 0 { // whole milliseconds, so that neighbours share a range
			r.due = (timestamp + min(r.due, maxDelay) + ms - 1) / ms * ms
		}
		id := protocol.NextRun(last, clock, int(r.count))
		for m := protocol.Message(b.buf.B[r.from:r.to]); len(m) > 0; m = m.Next() {
			m.Stamp(timestamp, id)
			last, id = id, id+1
		}
	}
	return last
}

// maxDelay keeps a due time within an int64.
const maxDelay = int64(100 * 365 * 24 * time.Hour)

// encode returns the block as the bytes of one append, end mark included.
func (b *Block) encode(k key) []byte {
	for i, r := range b.records {
		h := recordHeader{kindMessages, flagMore, uint32(r.count), r.first, r.due}
		if i == len(b.records)-1 {
			h.flags = 0
		}
		k.finish(b.buf.B[r.from-recordHeaderSize:r.to], h)
	}
	data := b.buf.B[:len(b.buf.B)+recordHeaderSize]
	k.finish(data[len(b.buf.B):], recordHeader{kind: kindEnd})
	return data
}

// decode finds the records in b's buffer, and tells damaged of each stretch of
// bytes that is not one.
func (b *Block) decode(k key, damaged func(from, to int64)) {
	var good int64
	for r, ok := k.find(b.buf.B, 0, false); ok; r, ok = k.find(b.buf.B, r.end(), false) {
		if !r.holdsMessages() || b.count > 0 && r.first < b.End() {
			continue
		}
		damaged(good, r.offset)
		good = r.end()
		b.records = append(b.records, blockRecord{r.first, r.due, uint64(r.count), int(good) - len(r.payload), int(good)})
		b.count += int(r.count)
	}
	damaged(good, int64(len(b.buf.B)))
}

// holdsMessages reports whether r is as many whole frames as it says.
func (r rawRecord) holdsMessages() bool {
	var count uint32
	m := protocol.Message(r.payload)
	for ; r.kind == kindMessages && m.Whole(); m = m.Next() {
		count++
	}
	return len(m) == 0 && count == r.count && count > 0 && r.first < maxNumber
}

// maxNumber is far above any real number, and far enough below overflow.
const maxNumber = 1 << 62
