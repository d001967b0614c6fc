// Package lookupwire owns what nsqd and nsqlookupd both need of the protocol
// between them. After the magic, a command is a line of words. The body of
// IDENTIFY, and the one reply to each command, is a block:
//
//	| size 4, big-endian | payload |
package lookupwire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// maxBlockSize is the longest payload that either side accepts.
const maxBlockSize = 1 << 20

// A Daemon says where nsqd or nsqlookupd can be reached. It is nsqlookupd's
// reply to IDENTIFY.
type Daemon struct {
	BroadcastAddress string `json:"broadcast_address"`
	Hostname         string `json:"hostname"`
	HTTPPort         int    `json:"http_port"`
	TCPPort          int    `json:"tcp_port"`
	Version          string `json:"version"`
}

// A Producer is the body of nsqd's IDENTIFY.
type Producer struct {
	Daemon
	TopologyZone   string `json:"topology_zone"`
	TopologyRegion string `json:"topology_region"`
}

// ErrSize is wrapped by the error for a size that is cut short or too large.
var ErrSize = errors.New("no valid block size")

// AppendBlock appends payload to dst, with its size before it.
func AppendBlock[T string | []byte](dst []byte, payload T) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(payload))), payload...)
}

// ReadBlock returns the payload of the next block. Its memory follows the bytes
// that arrive, not the size that is claimed.
func ReadBlock(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSize, err)
	}
	if size > maxBlockSize {
		return nil, fmt.Errorf("%w: %d is above %d", ErrSize, size, maxBlockSize)
	}
	payload, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err == nil && len(payload) < int(size) {
		err = io.ErrUnexpectedEOF
	}
	return payload, err
}
