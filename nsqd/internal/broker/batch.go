package broker

import (
	"sync"
	"time"

	"nsq/internal/diskqueue"
)

// Publishes that are being received share --max-mem-bytes. Small ones may pass
// it twofold, so that a few slow senders of large ones cannot stop everybody.
const (
	uncountedBytes  = 4 << 10
	smallBatchBytes = 128 << 10
	roomWait        = 5 * time.Second
)

// A Batch is the messages of one publish, or of several that arrived together,
// laid out for the disk queue as they are received.
type Batch struct {
	receiver
	block *diskqueue.Block

	members []*Batch       // of the group that it leads; kept in the pool, to allocate nothing
	led     sync.WaitGroup // until its group's leader has set outcome
	outcome error
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch, which the caller releases whether or not it
// publishes it.
func (b *Broker) NewBatch() *Batch {
	batch := batches.Get().(*Batch)
	batch.receiver, batch.block = receiver{broker: b}, diskqueue.NewBlock()
	return batch
}

// Release gives the batch's memory back.
func (batch *Batch) Release() {
	batch.release()
	batch.block.Release()
	batch.receiver, batch.block, batch.outcome = receiver{}, nil, nil
	batches.Put(batch)
}

// Len returns the number of messages.
func (batch *Batch) Len() int { return batch.block.Len() }

// Grow makes room at once for that many more messages and body bytes.
func (batch *Batch) Grow(bytes, messages int) error {
	size := batch.block.SizeFor(bytes, max(messages, 1))
	if err := batch.count(size); err != nil {
		return err
	}
	batch.block.Resize(size)
	return nil
}

// Fits reports whether there is room for a body of that size, so that adding it
// can neither wait nor fail.
func (batch *Batch) Fits(size int) bool { return batch.block.Fits(size) }

// Next adds a message and returns the room for its body, which is to be filled
// before the next call.
func (batch *Batch) Next(size int, delay time.Duration) ([]byte, error) {
	if !batch.Fits(size) {
		if err := batch.Grow(size, 1); err != nil {
			return nil, err
		}
	}
	return batch.block.Add(size, delay), nil
}

// Add adds a message with a copy of body.
func (batch *Batch) Add(body []byte, delay time.Duration) error {
	room, err := batch.Next(len(body), delay)
	copy(room, body)
	return err
}

// Hold counts a transport's own receive buffer like a batch, until release. The
// caller must not wait for other room meanwhile.
func (b *Broker) Hold(bytes int) (release func(), err error) {
	r := &receiver{broker: b}
	return r.release, r.count(bytes)
}

// A receiver has a share of the memory for what is being received.
type receiver struct {
	broker    *Broker
	counted   int
	overdrawn bool
}

// count raises the share to size, and waits a while if there is no room. One
// receiver at a time may pass the limit, or all could wait for each other.
func (r *receiver) count(size int) error {
	if size <= max(uncountedBytes, r.counted) {
		return nil
	}
	b := r.broker
	more, limit := int64(size-r.counted), b.cfg.MaxMemBytes
	if size <= smallBatchBytes {
		limit *= 2
	}
	const pause = 2 * time.Millisecond
	for waited := time.Duration(0); waited < roomWait; waited += pause {
		fits := b.receiving.Add(more) <= limit
		r.overdrawn = r.overdrawn || !fits && b.overdrawn.CompareAndSwap(false, true)
		if fits || r.overdrawn {
			r.counted = size
			return nil
		}
		b.receiving.Add(-more)
		time.Sleep(pause)
	}
	return ErrOverloaded.because("publishes that are still being received hold %d bytes, and --max-mem-bytes is %d",
		b.receiving.Load(), b.cfg.MaxMemBytes)
}

func (r *receiver) release() {
	if r.counted > 0 {
		r.broker.receiving.Add(-int64(r.counted))
	}
	if r.overdrawn {
		r.broker.overdrawn.Store(false)
	}
}
