package main

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
)

// chunkSize is the most that one read takes, unless a record is longer. With
// the records' sizes added, a chunk of usual lines still fits one MPUB.
const chunkSize = 192 << 10

var errTooLong = errors.New("a record is longer than the 2 GiB that the protocol can carry; check --delimiter")

// A chunk is a stretch of input, cut into records. Its memory is reused.
type chunk struct {
	offset  int64 // of data in the input
	data    []byte
	records [][]byte // parts of data
}

// offsetOf returns where in the input one of the chunk's records starts.
func (c *chunk) offsetOf(record []byte) int64 {
	return c.offset + int64(cap(c.data)-cap(record))
}

// A splitter cuts a stream into records.
type splitter struct {
	r         io.Reader
	delimiter byte
	warnf     func(format string, args ...any)

	offset  int64  // of partial in the input
	partial []byte // the start of a record whose end is not read yet
	started bool   // a record has been returned
}

// fill reads until c holds a record, so that a lone one is not delayed. At the
// end of the input it returns io.EOF, and c may still hold the last record.
func (s *splitter) fill(c *chunk) (err error) {
	c.offset, c.records = s.offset, c.records[:0]
	c.data = append(slices.Grow(c.data[:0], chunkSize), s.partial...)
	whole := 0 // the length of the records that have ended
	for whole == 0 && err == nil {
		searched := len(c.data)
		if searched >= math.MaxInt32 {
			return errTooLong
		}
		c.data = slices.Grow(c.data, chunkSize/2)
		var n int
		n, err = s.r.Read(c.data[searched:min(searched+chunkSize, cap(c.data))])
		c.data = c.data[:searched+n]
		if i := bytes.LastIndexByte(c.data[searched:], s.delimiter); i >= 0 {
			whole = searched + i + 1
		}
	}
	if err == io.EOF {
		whole = len(c.data)
	}
	s.offset += int64(whole)
	s.partial = append(s.partial[:0], c.data[whole:]...)

	for rest := c.data[:whole]; len(rest) > 0; {
		var record []byte
		if record, rest, _ = bytes.Cut(rest, []byte{s.delimiter}); len(record) > 0 {
			c.records = append(c.records, record)
		}
	}
	if len(c.records) > 0 && !s.started {
		s.started = true
		s.inspect(c.records[0])
	}
	return err
}

// inspect points out what an editor may have added to the first record unseen.
// Records are opaque, so nothing is changed.
func (s *splitter) inspect(first []byte) {
	switch {
	case bytes.HasPrefix(first, []byte("\xef\xbb\xbf")):
		s.warnf("warning: the input starts with a UTF-8 byte order mark (BOM), which stays in the first message")
	case bytes.HasPrefix(first, []byte("\xff\xfe")), bytes.HasPrefix(first, []byte("\xfe\xff")):
		s.warnf("warning: the input starts with a UTF-16 byte order mark (BOM), but is split and sent as bytes; convert it to UTF-8 first")
	}
	if s.delimiter != '\n' {
		return
	}
	if i := bytes.IndexByte(first, '\r'); i == len(first)-1 {
		s.warnf(`warning: the first line ends in CRLF, and each message keeps its \r; tr -d '\r' removes them`)
	} else if i >= 0 {
		s.warnf(`warning: the first line holds a \r (CR), which does not end a record; --delimiter=$'\r' would`)
	}
}
