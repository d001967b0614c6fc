package broker

import (
	"errors"
	"fmt"
	"io/fs"

	"nsq/internal/diskqueue"
	"nsq/internal/vfs"
)

// Errors that callers tell apart. Some texts go on the wire.
var (
	ErrExiting         = errors.New("exiting") // being deleted, or stopping
	ErrTopicNotFound   = errors.New("topic not found")
	ErrChannelNotFound = errors.New("channel not found")
	ErrMessageNotFound = errors.New("message not found")
	ErrNotInFlight     = errors.New("ID not in flight")
	ErrNotOwner        = errors.New("client does not own message")
	ErrNotWritable     = diskqueue.ErrNotWritable
)

// A Refusal says why something was not stored. Two with one Code match in
// errors.Is.
type Refusal struct {
	Code   string
	Detail string // one sentence
}

// The kinds of Refusal.
var (
	ErrDiskFull   = &Refusal{Code: "DISK_FULL"}
	ErrDiskError  = &Refusal{Code: "DISK_ERROR"}
	ErrQueueFull  = &Refusal{Code: "QUEUE_FULL"}
	ErrOverloaded = &Refusal{Code: "OVERLOADED"}
	ErrDraining   = &Refusal{Code: "DRAINING", Detail: "this node is draining and takes no publishes"}
)

func (r *Refusal) Error() string { return r.Code + ": " + r.Detail }

// Is reports whether target is a Refusal of the same kind.
func (r *Refusal) Is(target error) bool {
	other, ok := target.(*Refusal)
	return ok && other.Code == r.Code
}

func (r *Refusal) because(format string, args ...any) error {
	return &Refusal{r.Code, fmt.Sprintf(format, args...)}
}

// diskRefusal turns a storage error into a Refusal. That goes to clients, so it
// leaves out the path.
func diskRefusal(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%s: %w", pathErr.Op, pathErr.Err)
	}
	switch {
	case err == nil:
		return nil
	case vfs.IsFull(err):
		return ErrDiskFull.because("%v", err)
	}
	return ErrDiskError.because("%v", err)
}
