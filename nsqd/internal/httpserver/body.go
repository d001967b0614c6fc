package httpserver

import (
	"errors"
	"io"
	"net/http"

	"nsq/internal/bufpool"
	"nsq/internal/httpapi"
)

// firstBufferSize is how much room a body gets on the word of its header. More
// is given only as it fills what it has, so that a stalled sender holds little.
const firstBufferSize = 64 << 10

var errTooLong = errors.New("body is over the limit")

// receive reads the whole body of r into a pooled buffer, which counts against
// the broker's memory limit until it is complete. It returns errTooLong as soon
// as the body is known to have more than limit bytes.
func (s *server) receive(r *http.Request, limit int64) (*bufpool.Buffer, error) {
	if r.ContentLength > limit {
		return nil, errTooLong
	}
	// One byte more than is expected shows where the body ends.
	most := limit + 1
	if r.ContentLength >= 0 {
		most = r.ContentLength + 1
	}
	var body *bufpool.Buffer
	for size := min(most, firstBufferSize); ; size = min(most, 8*size) {
		// No share is held while waiting for the next, or receivers could wait
		// for each other.
		release, err := s.Broker.Hold(int(size))
		if err == nil {
			body, err = fill(body, int(size), r.Body)
			release()
		}
		switch {
		case err == io.EOF && int64(len(body.B)) <= limit:
			return body, nil
		case err == io.EOF || err == nil && size == most:
			err = errTooLong
		}
		if err != nil {
			body.Put()
			return nil, err
		}
	}
}

// fill reads from r until body, which may be nil, has size bytes.
func fill(body *bufpool.Buffer, size int, r io.Reader) (*bufpool.Buffer, error) {
	if body == nil {
		body = bufpool.Get(size)
	} else {
		body = body.Move(size)
	}
	for len(body.B) < size {
		n, err := r.Read(body.B[len(body.B):size])
		body.B = body.B[:len(body.B)+n]
		if err == io.EOF {
			return body, err
		} else if err != nil {
			return body, unreadable(err)
		}
	}
	return body, nil
}

func unreadable(err error) error {
	return httpapi.ErrInternal.Detailf("The request's body could not be read: %v.", err)
}
