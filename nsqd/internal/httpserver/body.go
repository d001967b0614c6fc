package httpserver

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"nsq/internal/bufpool"
	"nsq/internal/httpapi"
	"nsq/nsqd/internal/broker"
)

const (
	// firstBufferSize is how much room a body gets on the word of its header.
	// More comes only as it fills what it has, so a stalled sender holds little.
	firstBufferSize = 64 << 10

	// roomWait is how long a large body waits for its buffer.
	roomWait = 5 * time.Second
)

var errTooLong = errors.New("body is over the limit")

// A body is a request's body in a pooled buffer.
//
// While it arrives it counts against the broker's memory limit. It cannot go on
// doing so while it waits for room in a batch, or publishers would wait for each
// other; so a large one also has a share of server.largeBodies until its release.
type body struct {
	*bufpool.Buffer
	server *server
	share  int64
}

func (b *body) release() {
	b.Put()
	b.giveBackShare()
}

func (b *body) giveBackShare() {
	if b.share > 0 {
		b.server.largeBodies.Release(b.share)
		b.share = 0
	}
}

// receive reads the whole body of r. It returns errTooLong as soon as that is
// known to have more than limit bytes.
func (s *server) receive(r *http.Request, limit int64) (body, error) {
	if r.ContentLength > limit {
		return body{}, errTooLong
	}
	most := limit + 1 // one byte more than is expected shows where the body ends
	if r.ContentLength >= 0 {
		most = r.ContentLength + 1
	}
	b := body{server: s}
	for size := min(most, firstBufferSize); ; size = nextSize(size, most) {
		err := b.fill(r, size)
		switch {
		case err == io.EOF && int64(len(b.B)) <= limit:
			return b, nil
		case err == io.EOF, err == nil && size == most:
			err = errTooLong
		}
		if err != nil {
			b.release()
			return body{}, err
		}
	}
}

// nextSize takes long steps, since each is a copy, and since a body that waits
// for the next has no share for what it already holds.
func nextSize(size, most int64) int64 {
	if 64*size >= most {
		return most
	}
	return 8 * size
}

// fill reads until the body has size bytes, or io.EOF.
func (b *body) fill(r *http.Request, size int64) error {
	if size > firstBufferSize {
		if err := b.takeShare(r.Context(), size); err != nil {
			return err
		}
	}
	release, err := b.server.Broker.Hold(int(size))
	if err != nil {
		return err
	}
	defer release()
	if b.Buffer == nil {
		b.Buffer = bufpool.Get(int(size))
	} else {
		b.Buffer = b.Move(int(size))
	}
	for err == nil && len(b.B) < int(size) {
		var n int
		n, err = r.Body.Read(b.B[len(b.B):size])
		b.B = b.B[:len(b.B)+n]
	}
	if err != nil && err != io.EOF {
		return unreadable(err)
	}
	return err
}

func (b *body) takeShare(ctx context.Context, size int64) error {
	b.giveBackShare()
	ctx, cancel := context.WithTimeout(ctx, roomWait)
	defer cancel()
	share := min(size, b.server.MaxMemBytes) // a body that is alone always has room
	if b.server.largeBodies.Acquire(ctx, share) != nil {
		return httpapi.NewError(http.StatusServiceUnavailable, broker.ErrOverloaded.Code).
			Detailf("Other large requests fill the %d bytes of --max-mem-bytes.", b.server.MaxMemBytes)
	}
	b.share = share
	return nil
}

func unreadable(err error) error {
	return httpapi.ErrInternal.Detailf("The request's body could not be read: %v.", err)
}
