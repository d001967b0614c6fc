package diskqueue

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"iter"

	"nsq/internal/bufpool"
	"nsq/internal/vfs"
)

const (
	recordHeaderSize = 40

	// recordSize bounds a record of several messages. It is what one flipped
	// bit can cost, and what must be read to redeliver one message.
	recordSize = 8 << 10

	// readSize bounds one read, unless a single record is larger.
	readSize = 256 << 10
)

type recordKind uint8

const (
	kindMessages recordKind = iota + 1
	kindEnd                 // follows the last append, and is overwritten by the next
	kindSummary
	kindSlots
	kindEntry // in a ledger
)

// flagMore marks each record of an append but its last.
const flagMore = 1

var (
	be         = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type recordHeader struct {
	kind  recordKind
	flags uint8
	count uint32
	first uint64
	due   int64
}

// A rawRecord is an intact record of any kind.
type rawRecord struct {
	recordHeader
	offset  int64 // in the buffer or file where it was found
	size    int64
	payload []byte
}

func (r rawRecord) end() int64 { return r.offset + r.size }

// A key ties records to one use of a file. Its upper half is their marker, its
// lower half the seed of their checksums.
type key uint64

func (k key) checksum(data []byte) uint32 { return crc32.Update(uint32(k), castagnoli, data) }

// finish fills in the header of record, whose payload is in place.
func (k key) finish(record []byte, h recordHeader) {
	be.PutUint32(record, uint32(k>>32))
	record[4], record[5] = byte(h.kind), h.flags
	be.PutUint16(record[6:], 0)
	be.PutUint32(record[8:], uint32(len(record)-recordHeaderSize))
	be.PutUint32(record[12:], h.count)
	be.PutUint64(record[16:], h.first)
	be.PutUint64(record[24:], uint64(h.due))
	be.PutUint32(record[32:], k.checksum(record[recordHeaderSize:]))
	be.PutUint32(record[36:], k.checksum(record[:36]))
}

func (k key) appendRecord(dst []byte, kind recordKind, payload []byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, recordHeaderSize)...)
	dst = append(dst, payload...)
	k.finish(dst[start:], recordHeader{kind: kind})
	return dst
}

// find returns the first intact record in buf from the given offset on. If
// there is none and more bytes could follow buf, the offset and size of the
// result say what to read next.
func (k key) find(buf []byte, from int64, more bool) (r rawRecord, ok bool) {
	var marker [4]byte
	be.PutUint32(marker[:], uint32(k>>32))
	for ; ; from++ {
		skip := bytes.Index(buf[from:], marker[:])
		if skip < 0 {
			return rawRecord{offset: max(from, int64(len(buf)-len(marker)))}, false
		}
		from += int64(skip)
		b := buf[from:]
		if len(b) < recordHeaderSize {
			return rawRecord{offset: from}, false
		}
		if k.checksum(b[:36]) != be.Uint32(b[36:]) {
			continue
		}
		payloadAt := recordHeaderSize + int64(be.Uint16(b[6:]))
		size := payloadAt + int64(be.Uint32(b[8:]))
		if size > int64(len(b)) && more {
			return rawRecord{offset: from, size: size}, false
		}
		if size <= int64(len(b)) && k.checksum(b[recordHeaderSize:size]) == be.Uint32(b[32:]) {
			h := recordHeader{recordKind(b[4]), b[5], be.Uint32(b[12:]), be.Uint64(b[16:]), int64(be.Uint64(b[24:]))}
			return rawRecord{h, from, size, b[payloadAt:size]}, true
		}
	}
}

// scan yields a file's intact records from offset on, reading window bytes at a
// time. A payload is valid until the next record is yielded.
func (k key) scan(f vfs.File, offset, window int64) iter.Seq2[rawRecord, error] {
	return func(yield func(rawRecord, error) bool) {
		fileSize, err := f.Size()
		var buf *bufpool.Buffer
		defer func() { buf.Put() }()
		for want, more := window, offset < fileSize; more && err == nil; {
			want = min(want, fileSize-offset)
			buf = buf.Grow(int(want))
			var data []byte
			if data, err = vfs.ReadUpTo(f, buf.B[:want], offset); err != nil {
				break
			}
			more = int64(len(data)) == want && offset+want < fileSize
			r, ok := k.find(data, 0, more)
			for ; ok; r, ok = k.find(data, r.end(), more) {
				inFile := r
				inFile.offset += offset
				if !yield(inFile, nil) {
					return
				}
			}
			offset, want = offset+r.offset, max(window, r.size)
		}
		if err != nil {
			yield(rawRecord{}, err)
		}
	}
}
