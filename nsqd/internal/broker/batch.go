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
	smallBatchBytes = 64 << 10
	roomWait        = 5 * time.Second
)

// A Batch is the messages of one publish, or of several that arrived together,
// laid out for the disk queue as they are received.
type Batch struct {
	broker  *Broker
	block   *diskqueue.Block
	counted int
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch, which the caller releases whether or not it
// publishes it.
func (b *Broker) NewBatch() *Batch {
	batch := batches.Get().(*Batch)
	*batch = Batch{broker: b, block: diskqueue.NewBlock()}
	return batch
}

// Release gives the batch's memory back.
func (batch *Batch) Release() {
	if batch.counted > 0 {
		batch.broker.receiving.Add(-int64(batch.counted))
	}
	batch.block.Release()
	*batch = Batch{}
	batches.Put(batch)
}

// Len returns the number of messages.
func (batch *Batch) Len() int { return batch.block.Len() }

// Grow makes room at once for that many more messages and body bytes.
func (batch *Batch) Grow(bytes, messages int) error {
	size := batch.block.SizeFor(bytes, max(messages, 1))
	if size > uncountedBytes && size > batch.counted {
		if err := batch.broker.countReceiving(batch.counted, size); err != nil {
			return err
		}
		batch.counted = size
	}
	batch.block.Resize(size)
	return nil
}

// Next adds a message and returns the room for its body, which is to be filled
// before the next call.
func (batch *Batch) Next(size int, delay time.Duration) ([]byte, error) {
	if !batch.block.Fits(size) {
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

// Hold counts a transport's own receive buffer like a batch, until release.
func (b *Broker) Hold(bytes int) (release func(), err error) {
	if err := b.countReceiving(0, bytes); err != nil {
		return nil, err
	}
	return func() { b.receiving.Add(-int64(bytes)) }, nil
}

// countReceiving raises one receiver's share, and waits a while if there is no
// room. A receiver that is alone always has room.
func (b *Broker) countReceiving(had, want int) error {
	limit := b.cfg.MaxMemBytes
	if want <= smallBatchBytes {
		limit *= 2
	}
	const pause = 2 * time.Millisecond
	for waited := time.Duration(0); waited < roomWait; waited += pause {
		if total := b.receiving.Add(int64(want - had)); total <= limit || total == int64(want) {
			return nil
		}
		b.receiving.Add(int64(had - want))
		time.Sleep(pause)
	}
	return ErrOverloaded.because("publishes that are still being received hold %d bytes, and --max-mem-bytes is %d",
		b.receiving.Load(), b.cfg.MaxMemBytes)
}
