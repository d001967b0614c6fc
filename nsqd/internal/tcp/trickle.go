package tcp

import (
	"time"

	"nsq/internal/bufpool"
)

// Client libraries write each FIN by itself, and waking for each costs both
// sides more than all else that is done for a message. So while FINs trickle in
// fast, the kernel is asked to let them gather, for gatherTime at most.
const (
	trickleFINs = 8                      // a read with fewer is a drop
	trickleGap  = 200 * time.Microsecond // between the drops of a trickle
)

// A trickle watches a connection's reads.
type trickle struct {
	fins     int // since the last read
	lastDrop time.Duration
}

// flowing is called before each read, and reports whether the last one brought
// a drop soon after another.
func (t *trickle) flowing(started time.Time) bool {
	fins := t.fins
	t.fins = 0
	if fins == 0 || fins >= trickleFINs {
		return false
	}
	before := t.lastDrop
	t.lastDrop = time.Since(started)
	return t.lastDrop-before < trickleGap
}

// readNew waits for more input, and returns it in a buffer of that size.
func (c *conn) readNew(size int) (*bufpool.Buffer, error) {
	if err := c.beforeRead(); err != nil {
		return nil, err
	}
	// A client that also publishes may be waiting for an answer.
	if c.trickle.flowing(c.connected) && c.targets == nil {
		if buf, err := c.readGathered(size); buf != nil || err != nil {
			return buf, err
		}
	}
	return c.socket.readNew(size)
}

// readGathered is readNew for a trickle. It returns nil if that has ended.
func (c *conn) readGathered(size int) (*bufpool.Buffer, error) {
	n := c.consumer.Slack()
	if n < trickleFINs || !c.socket.wakeAt(n*finSize) {
		return nil, nil
	}
	c.socket.SetReadDeadline(time.Now().Add(gatherTime))
	buf, err := c.socket.readNew(size)
	c.socket.wakeAt(1)
	c.awaitHeartbeats()
	if isTimeout(err) {
		return nil, nil
	}
	return buf, err
}
