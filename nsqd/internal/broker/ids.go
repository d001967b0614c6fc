package broker

import (
	"crypto/rand"
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"

	"nsq/internal/protocol"
	"nsq/nsqd/internal/state"
)

// ceilingLead is how far ahead of the clock the ceiling is set, and so how far
// ahead IDs can be just after a crash.
const ceilingLead = protocol.ID(time.Minute>>20) << 22

// An idCeiling is a synced ID above all that have been stored. IDs go on from
// there after a restart, whatever was lost and wherever the clock stands.
type idCeiling struct {
	state *state.State
	start protocol.ID // what the last run left

	mu     sync.Mutex // held while raising
	synced atomic.Uint64
}

// cover makes sure that the ceiling is at or above id.
func (c *idCeiling) cover(id protocol.ID) error {
	if uint64(id) <= c.synced.Load() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if uint64(id) <= c.synced.Load() {
		return nil
	}
	return c.store(max(id+ceilingLead/2, c.start), false)
}

func (c *idCeiling) store(ceiling protocol.ID, clean bool) error {
	rev, err := c.state.Put(state.Entry{ID: state.NodeID, Ceiling: ceiling, Clean: clean})
	if err == nil {
		err = c.state.SyncCatalog(rev)
	}
	if err == nil {
		c.synced.Store(uint64(ceiling))
	}
	return err
}

// renewCeiling raises the ceiling before a publisher has to wait for that.
func (b *Broker) renewCeiling() error {
	return b.ceiling.cover(max(protocol.FirstID(b.env.wall(), b.cfg.NodeID)+ceilingLead/2, b.ceiling.start))
}

// newID draws the ID of a topic or a channel.
func (b *Broker) newID() uint64 { return max(b.env.random(), state.NodeID+1) }

func secureRandom() uint64 {
	var b [8]byte
	rand.Read(b[:])
	return binary.BigEndian.Uint64(b[:])
}
