package legacy

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"nsq/internal/protocol"
	"nsq/internal/vfs"
)

// readQueue calls visit with each message from the queue's read position on. It
// goes by the files' real ends: after a crash the meta file lags behind them.
func (d directory) readQueue(queue string, files []int64, visit func(protocol.Message) error) error {
	if len(files) == 0 {
		return nil
	}
	meta, err := d.readOptional(d.metaPath(queue))
	if err != nil {
		return err
	}
	var depth, readFile, readOffset, writeFile, writeOffset int64
	if _, err := fmt.Sscanf(string(meta), metaFormat, &depth, &readFile, &readOffset, &writeFile, &writeOffset); err != nil || readOffset < 0 {
		readFile, readOffset = 0, 0
	}
	for _, number := range files {
		var offset int64
		if number == readFile {
			offset = readOffset
		}
		if number >= readFile {
			if err := d.readFile(d.dataPath(queue, number), offset, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

const metaFormat = "%d\n%d,%d\n%d,%d\n"

func (d directory) readFile(path string, offset int64, visit func(protocol.Message) error) error {
	f, err := d.FS.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	end, err := f.Size()
	if err != nil {
		return err
	}
	r := bufio.NewReaderSize(io.NewSectionReader(f, offset, max(end-offset, 0)), int(min(end, 256<<10)))
	var m protocol.Message
	count := 0
	for ; end-offset >= recordHeaderSize; count++ {
		var header [recordHeaderSize]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return err
		}
		bodySize := int64(int32(binary.BigEndian.Uint32(header[:]))) - (recordHeaderSize - 4)
		id, ok := protocol.ParseID(header[recordHeaderSize-protocol.IDSize:])
		if !ok || bodySize < 0 || bodySize > end-offset-recordHeaderSize {
			break
		}
		size := protocol.MessageHeaderSize + int(bodySize)
		m = slices.Grow(m[:0], size)[:size]
		m.Init(int(bodySize))
		m.Stamp(int64(binary.BigEndian.Uint64(header[4:])), id)
		m.SetAttempts(min(binary.BigEndian.Uint16(header[12:]), math.MaxUint16-1) + 1)
		if _, err := io.ReadFull(r, m.Body()); err != nil {
			return err
		}
		if err := visit(m); err != nil {
			return err
		}
		offset += recordHeaderSize + bodySize
	}
	if offset < end {
		// The file will be removed, so keep what could not be read.
		rest, err := vfs.ReadUpTo(f, make([]byte, end-offset), offset)
		if err == nil {
			err = vfs.WriteFile(d.FS, path+unreadSuffix, rest)
		}
		if err == nil {
			err = vfs.SyncDir(d.FS, d.DataPath)
		}
		if err != nil {
			return err
		}
		d.Log.Error("setting aside the torn or damaged end of a file of NSQ 1.3", "file", path+unreadSuffix, "bytes", len(rest))
	}
	d.Log.Info("read a file of NSQ 1.3", "file", path, "messages", count)
	return nil
}
