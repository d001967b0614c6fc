package diskqueue

import (
	"fmt"

	"nsq/internal/protocol"
)

// FormatVersion is the version of the files that this package writes.
const FormatVersion = 1

// Every file starts with a preamble that no later version may change:
//
//	| magic 8 | format version 4 | CRC 4 |
const (
	segmentMagic = "NSQDSEG\n"
	ledgerMagic  = "NSQDLOG\n"
	preambleSize = 16
)

// A VersionError reports a file written by a later release.
type VersionError struct {
	Path    string
	Version uint32
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("%s has format version %d and this nsqd reads up to %d: run the newer nsqd that wrote it",
		e.Path, e.Version, FormatVersion)
}

func preamble(magic string) []byte {
	return withChecksum(0, be.AppendUint32([]byte(magic), FormatVersion))
}

// checkPreamble reports whether the file that starts with data has an intact
// preamble. A damaged one is no reason to stop; a later version is.
func checkPreamble(path string, data []byte) (intact bool, err error) {
	if len(data) < preambleSize || !hasChecksum(0, data[:preambleSize]) {
		return false, nil
	}
	if version := be.Uint32(data[8:]); version > FormatVersion {
		return false, &VersionError{path, version}
	}
	return true, nil
}

func withChecksum(k key, data []byte) []byte { return be.AppendUint32(data, k.checksum(data)) }

func hasChecksum(k key, data []byte) bool {
	n := len(data) - 4
	return k.checksum(data[:n]) == be.Uint32(data[n:])
}

// A segment's header goes on after the preamble:
//
//	| key 8 | queue ID 8 | first number 8 | generation 4 | name size 4 | name 64 | CRC 4 |
//	| offset of the summary 8 | CRC 4 |   zero until the segment is sealed
const (
	sealAt            = 116
	segmentHeaderSize = 128
)

type segmentHeader struct {
	key        key
	queueID    uint64
	first      uint64
	generation uint32 // how often its messages have been rewritten
	name       string
}

func (h segmentHeader) encode() []byte {
	b := be.AppendUint64(nil, uint64(h.key))
	b = be.AppendUint64(b, h.queueID)
	b = be.AppendUint64(b, h.first)
	b = be.AppendUint32(b, h.generation)
	b = be.AppendUint32(b, uint32(len(h.name)))
	b = append(b, h.name...)
	b = append(b, make([]byte, protocol.MaxNameLength-len(h.name))...)
	b = append(preamble(segmentMagic), withChecksum(0, b)...)
	return append(b, make([]byte, segmentHeaderSize-sealAt)...)
}

func decodeSegmentHeader(data []byte) (h segmentHeader, ok bool) {
	if len(data) < segmentHeaderSize || !hasChecksum(0, data[preambleSize:sealAt]) {
		return h, false
	}
	b := data[preambleSize:]
	nameSize := min(be.Uint32(b[28:]), protocol.MaxNameLength)
	return segmentHeader{key(be.Uint64(b)), be.Uint64(b[8:]), be.Uint64(b[16:]), be.Uint32(b[24:]), string(b[32:][:nameSize])}, true
}

func (k key) encodeSeal(summaryAt int64) []byte {
	return withChecksum(k, be.AppendUint64(nil, uint64(summaryAt)))
}

// decodeSeal returns the offset of the summary, or 0 if the header has none.
func (k key) decodeSeal(header []byte) int64 {
	if len(header) < segmentHeaderSize || !hasChecksum(k, header[sealAt:segmentHeaderSize]) {
		return 0
	}
	return max(int64(be.Uint64(header[sealAt:])), 0)
}
