package diskqueue

import (
	"errors"
	"math/rand/v2"

	"nsq/internal/vfs"
)

// The reserve is a file that only takes up space. When the disk fills, it is
// removed and appends are refused, which leaves its space to the ledgers and to
// rewrites: consumers can go on finishing, and the node can restart.
const (
	reserveName = "reserve"
	probeName   = "probe" + tempSuffix
)

// Health returns the error of a failed write, until Probe finds that writing
// works again.
func (s *Store) Health() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// noteFailure takes note of the result of a write or a sync, and returns it.
func (s *Store) noteFailure(err error) error {
	if err == nil {
		return nil
	}
	s.reserveMu.Lock()
	defer s.reserveMu.Unlock()
	if before := s.Health(); before == nil || vfs.IsFull(err) && !vfs.IsFull(before) {
		s.cfg.Log.Error("cannot write to disk", "err", err)
		s.failure.Store(new(err))
	}
	if vfs.IsFull(err) {
		s.cfg.FS.Remove(s.path(reserveName)) // if this fails, the next failure tries again
	}
	return err
}

// Probe finds out whether a disk that failed can be written again. A full one
// must have room for the reserve and for half as much again.
func (s *Store) Probe() {
	if s.Health() == nil {
		return
	}
	s.reserveMu.Lock()
	defer s.reserveMu.Unlock()
	err := s.fillReserve()
	if err == nil {
		err = vfs.WriteFile(s.cfg.FS, s.path(probeName), noise(s.cfg.ReserveBytes/2))
	}
	if err == nil {
		err = s.cfg.FS.Remove(s.path(probeName))
	}
	switch {
	case err == nil:
		s.cfg.Log.Info("the disk can be written again")
		s.failure.Store(nil)
	case vfs.IsFull(err):
		s.cfg.FS.Remove(s.path(reserveName))
		s.failure.Store(new(err))
	}
}

func (s *Store) fillReserve() error {
	path := s.path(reserveName)
	if f, err := s.cfg.FS.Open(path); err == nil {
		size, err := f.Size()
		if errors.Join(err, f.Close()) == nil && size == int64(s.cfg.ReserveBytes) {
			return nil
		}
	}
	f, err := s.cfg.FS.Create(path)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(append(preamble(reserveMagic), noise(s.cfg.ReserveBytes-preambleSize)...), 0)
	return errors.Join(err, f.Close())
}

// noise returns bytes that a compressing file system cannot shrink.
func noise(size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(data)
	return data
}
