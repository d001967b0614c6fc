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

// noteFINs is told how many FINs a read brought.
func (c *conn) noteFINs(n int) {
	if n < trickleFINs {
		now := time.Since(c.server.started)
		c.trickling, c.lastDrop = now-c.lastDrop < trickleGap, now
	}
}

// readNew waits for more input, and returns it in a buffer of that size.
func (c *conn) readNew(size int) (*bufpool.Buffer, error) {
	if err := c.beforeRead(); err != nil {
		return nil, err
	}
	if c.trickling {
		c.trickling = false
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
