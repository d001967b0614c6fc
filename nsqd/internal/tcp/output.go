package tcp

import (
	"sync"
	"sync/atomic"
	"time"

	"nsq/internal/bufpool"
	"nsq/internal/protocol"
	"nsq/nsqd/internal/broker"
)

const (
	// deliverySize is about the most that one write carries.
	deliverySize = 256 << 10

	// maxUnsentReplies is where commands stop being read from a peer that does
	// not read their replies.
	maxUnsentReplies = 64 << 10

	// Once all stalled peers together hold up maxStalledBytes, one more that
	// stalls gets only shortStall to recover.
	maxStalledBytes = 128 << 20
	shortStall      = time.Second
)

// An output sends a connection's replies and messages. Only the goroutine that
// has set busy writes, and it holds no lock while it does.
type output struct {
	server *Server
	socket *socket
	resume func() // send in a goroutine of its own; kept, so that go does not allocate

	// These belong to whoever has set busy.
	encoder encoder         // nil on a plain connection
	unsent  *bufpool.Buffer // what the socket would not take at once
	sent    int

	mu           sync.Mutex // guards the fields below; taken after the channel's lock
	idle         sync.Cond  // busy has been cleared, or replies have been taken
	busy         bool
	failed       bool
	replies      *bufpool.Buffer
	encoded      *bufpool.Buffer // from the encoder
	writeTimeout time.Duration   // 0 for none
	trim         bool            // let go of what the encoder keeps

	consumer *broker.Consumer
	granted  bool // there are messages to take
	due      bool // and they are to be taken now
	corked   bool // the reading goroutine will flush soon

	maxGather   time.Duration // 0 for none
	few, plenty pacer         // of the writes of each urgency
	timer       *time.Timer
	streaming   atomic.Bool // its last delivery had more than one message
	timerSet    bool
}

func (o *output) init(server *Server, socket *socket) {
	o.server, o.socket, o.idle.L = server, socket, &o.mu
	o.few.burst = gatherBurst * gatherTime // schedule sets its spacing
	o.plenty.spacing, o.plenty.burst = gatherTime, gatherBurst*gatherTime
	o.resume = func() { o.send(true) }
}

// reply queues a frame, count times over, and returns how many bytes are queued.
func (o *output) reply(kind protocol.FrameType, data string, count int) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failed {
		return 0
	}
	o.replies = o.replies.Grow(count * (protocol.FrameHeaderSize + len(data)))
	for range count {
		o.replies.B = protocol.AppendFrame(o.replies.B, kind, data)
	}
	return len(o.replies.B)
}

// cork leaves deliveries to the caller's next flush, which saves a hand-off.
func (o *output) cork() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.corked = true
}

// flush sends what is queued without waiting for the peer, unless that is far
// behind with reading replies. The reading goroutine calls it.
func (o *output) flush() {
	o.mu.Lock()
	for o.busy && size(o.replies)+size(o.encoded) > maxUnsentReplies {
		o.idle.Wait()
	}
	o.corked = false
	start := o.begin()
	o.mu.Unlock()
	if start {
		o.send(false)
	}
}

func size(b *bufpool.Buffer) int {
	if b == nil {
		return 0
	}
	return len(b.B)
}

// wake is broker.Sink's Wake.
func (o *output) wake(urgency broker.Urgency) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.granted = true
	o.schedule(urgency)
	if !o.corked && o.begin() {
		go o.resume()
	}
}

// heartbeat sends one, and has the encoder let go of what it keeps.
func (o *output) heartbeat() {
	o.reply(protocol.FrameResponse, protocol.Heartbeat, 1)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.trim = true
	if o.begin() {
		go o.resume()
	}
}

// begin sets busy if there is something to send and nobody is sending, and then
// the caller must call send. It holds o.mu.
func (o *output) begin() bool {
	if o.busy || !o.hasWork() {
		return false
	}
	o.busy = true
	return true
}

func (o *output) hasWork() bool {
	return !o.failed && (o.deliveryDue() || o.replies != nil || o.encoded != nil)
}

func (o *output) deliveryDue() bool { return o.due && o.consumer != nil }

// send writes until nothing is left, and clears busy. If it may not block and
// would have to, it leaves the rest to a new goroutine.
func (o *output) send(mayBlock bool) {
	for more := false; ; {
		if o.unsent != nil {
			if !mayBlock {
				go o.resume() // more is not lost: after drain the channel grants anew
				return
			}
			o.drain()
		}
		o.mu.Lock()
		o.granted, o.due = o.granted || more, o.due || more
		if !o.hasWork() {
			o.busy = false
			o.idle.Broadcast()
			o.mu.Unlock()
			return
		}
		// Replies are picked up before messages are taken, so no message can
		// follow CLOSE_WAIT.
		frames, consumer, deliver, trim := o.replies, o.consumer, o.deliveryDue(), o.trim
		o.replies, o.trim = nil, false
		if deliver {
			o.granted, o.due = false, false
		}
		o.idle.Broadcast()
		o.mu.Unlock()

		more = false
		if deliver {
			frames, more = o.take(consumer, frames)
		}
		if o.encoder != nil {
			frames = o.encode(frames, trim)
		}
		if frames != nil {
			o.sent = o.socket.tryWrite(frames.B)
			if o.sent < len(frames.B) {
				o.unsent = frames
			} else {
				frames.Put()
			}
		}
	}
}

// take appends the consumer's messages to frames, and reports whether more wait.
func (o *output) take(consumer *broker.Consumer, frames *bufpool.Buffer) (_ *bufpool.Buffer, more bool) {
	start := size(frames)
	frames, more = consumer.Take(frames, deliverySize-deliverySize/16)
	if size(frames) > start {
		o.streaming.Store(len(protocol.Message(frames.B[start:]).Next()) > 0)
	}
	return frames, more
}

// drain waits for the socket to take what is unsent.
func (o *output) drain() {
	held := int64(cap(o.unsent.B))
	o.mu.Lock()
	timeout, consumer := o.writeTimeout, o.consumer
	o.mu.Unlock()
	crowded := o.server.stalledBytes.Add(held) > maxStalledBytes
	if crowded {
		timeout = shortStall
	}
	if consumer != nil {
		consumer.SetBlocked(true)
	}
	var err error
	for moving := true; moving; {
		if timeout > 0 {
			o.socket.SetWriteDeadline(time.Now().Add(timeout))
		}
		var n int
		n, err = o.socket.Write(o.unsent.B[o.sent:])
		o.sent += n
		moving = isTimeout(err) && n > 0 && !crowded // a slow reader is not a stalled one
	}
	o.socket.SetWriteDeadline(time.Time{})
	o.server.stalledBytes.Add(-held)
	o.unsent.Put()
	o.unsent = nil
	if err != nil {
		o.fail(err)
	} else if consumer != nil {
		consumer.SetBlocked(false)
	}
}

// fail ends the connection after a failed write.
func (o *output) fail(err error) {
	o.mu.Lock()
	o.failed = true
	o.mu.Unlock()
	if isTimeout(err) {
		o.server.cfg.Log.Warn("closing a client that does not read", "client", o.socket.RemoteAddr().String())
	}
	o.socket.Close()
}

// exclusively sends what is queued, and then calls do while nothing else writes.
func (o *output) exclusively(do func()) {
	o.flush()
	o.mu.Lock()
	for o.busy {
		o.idle.Wait()
	}
	o.busy = true
	o.mu.Unlock()
	do()
	o.send(true)
}

// close sends the last replies, and waits until nothing is writing any more.
func (o *output) close() {
	o.mu.Lock()
	o.consumer = nil
	if o.timer != nil && o.timer.Stop() {
		o.server.gathering.Add(-1)
	}
	o.mu.Unlock()
	o.exclusively(func() {
		if o.encoder != nil {
			o.encoder.trim()
		}
		o.mu.Lock()
		o.failed = true
		o.mu.Unlock()
	})
}
