package httpserver

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/httpapi"
	"nsq/internal/protocol"
	"nsq/nsqd/internal/broker"
)

func (s *server) pub(w http.ResponseWriter, r *http.Request, _ httprouter.Params) error {
	size, from := r.ContentLength, io.Reader(r.Body)
	if size < 0 || size > firstBufferSize { // else it goes straight into the batch
		b, err := s.receive(r, s.MaxMsgSize)
		if err == errTooLong {
			return s.msgTooBig(size)
		} else if err != nil {
			return err
		}
		defer b.release()
		size, from = int64(len(b.B)), bytes.NewReader(b.B)
	}
	if size > s.MaxMsgSize {
		return s.msgTooBig(size)
	}
	if size == 0 {
		return errMsgEmpty
	}
	to, err := s.destination(r)
	if err != nil {
		return err
	}

	batch := s.Broker.NewBatch()
	defer batch.Release()
	room, err := batch.Next(int(size), to.delay)
	if err != nil {
		return err
	}
	if _, err := io.ReadFull(from, room); err != nil {
		return unreadable(err)
	}
	return to.publish(w, batch)
}

func (s *server) mpub(w http.ResponseWriter, r *http.Request, _ httprouter.Params) error {
	if r.ContentLength > s.MaxBodySize {
		return s.bodyTooBig(r.ContentLength)
	}
	to, err := s.destination(r)
	if err != nil {
		return err
	}
	b, err := s.receive(r, s.MaxBodySize)
	if err == errTooLong {
		return s.bodyTooBig(r.ContentLength)
	} else if err != nil {
		return err
	}

	batch := s.Broker.NewBatch()
	defer batch.Release()
	if isOn(to.query, "binary", false) {
		err = s.addSized(batch, b.B, to.delay)
	} else {
		err = s.addLines(batch, b.B, to.delay)
	}
	b.release() // the publish may wait for a sync
	if err != nil {
		return err
	}
	return to.publish(w, batch)
}

// addLines adds each line of text that is not empty.
func (s *server) addLines(batch *broker.Batch, text []byte, delay time.Duration) error {
	// The cap keeps a run of empty lines from reserving room.
	if err := batch.Grow(len(text), 1+min(bytes.Count(text, []byte{'\n'}), len(text)/8)); err != nil {
		return err
	}
	for line := range bytes.SplitSeq(text, []byte{'\n'}) {
		if len(line) == 0 {
			continue
		}
		if int64(len(line)) > s.MaxMsgSize {
			return s.msgTooBig(int64(len(line)))
		}
		if err := batch.Add(line, delay); err != nil {
			return err
		}
	}
	return nil
}

// addSized adds the messages of an MPUB's body.
func (s *server) addSized(batch *broker.Batch, data []byte, delay time.Duration) error {
	source := peeker{bytes.NewBuffer(data)}
	if head, err := source.Peek(4); err == nil {
		if err := batch.Grow(len(data), int(min(binary.BigEndian.Uint32(head), uint32(len(data)/8)))); err != nil {
			return err
		}
	}
	err := protocol.ReadMPUB(source, s.MaxMsgSize, s.MaxBodySize, func(size int) ([]byte, error) {
		return batch.Next(size, delay)
	})
	if bad, ok := errors.AsType[*protocol.Error](err); ok {
		return httpapi.NewError(http.StatusRequestEntityTooLarge, strings.TrimPrefix(bad.Code, "E_")).
			Detailf("%s (--max-msg-size is %d, --max-body-size %d).", bad.Text, s.MaxMsgSize, s.MaxBodySize)
	}
	return err
}

// A peeker is a protocol.Source of bytes that are all in memory.
type peeker struct{ *bytes.Buffer }

func (p peeker) Buffered() int { return p.Len() }

func (p peeker) Discard(n int) (int, error) { return len(p.Next(n)), nil }

// A destination is what the query of a publish says.
type destination struct {
	query httpapi.Query
	topic *broker.Topic
	delay time.Duration
}

// destination creates the topic, even if it then finds the delay invalid.
func (s *server) destination(r *http.Request) (to destination, err error) {
	if to.query, err = httpapi.ParseQuery(r); err != nil {
		return to, err
	}
	name, err := validTopic(to.query)
	if err != nil {
		return to, err
	}
	if to.topic, err = s.Broker.Topic(name); err != nil {
		return to, err
	}
	if text, ok := to.query.Get("defer"); ok {
		most := s.MaxDeferTimeout.Milliseconds()
		ms, err := strconv.ParseInt(text, 10, 64)
		if err != nil || ms < 0 || ms > most {
			return to, errInvalidDefer.Detailf("defer is %.32q, but must be 0 to %d milliseconds (--max-defer-timeout).", text, most)
		}
		to.delay = time.Duration(ms) * time.Millisecond
	}
	return to, nil
}

func (to destination) publish(w http.ResponseWriter, batch *broker.Batch) error {
	if err := to.topic.Publish(batch); err != nil {
		return err
	}
	return httpapi.Text(w, protocol.OK)
}

func (s *server) msgTooBig(size int64) error {
	return errMsgTooBig.Detailf("The message has %s bytes, and --max-msg-size is %d.", excess(size, s.MaxMsgSize), s.MaxMsgSize)
}

func (s *server) bodyTooBig(size int64) error {
	return errBodyTooBig.Detailf("The body has %s bytes, and --max-body-size is %d.", excess(size, s.MaxBodySize), s.MaxBodySize)
}

// excess words a size that is over its limit, or negative if it was not declared.
func excess(size, limit int64) string {
	if size < 0 {
		return "more than " + strconv.FormatInt(limit, 10)
	}
	return strconv.FormatInt(size, 10)
}

// isOn reads a switch in a query, which only "false" and "0" turn off.
func isOn(q httpapi.Query, name string, ifAbsent bool) bool {
	value, ok := q.Get(name)
	if !ok {
		return ifAbsent
	}
	return value != "false" && value != "0"
}
