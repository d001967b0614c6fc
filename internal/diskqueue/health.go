package diskqueue

import (
	"errors"

	"nsq/internal/vfs"
)

// The reserve is a file that only takes up space. When the disk fills, it is
// removed and appends are refused, which leaves its space to the ledgers and to
// rewrites: consumers can go on finishing, and the node can restart.
const (
	reserveName = "reserve"
	probeName   = "probe" + tempSuffix
)

// Health returns the error of a failed write, until Maintain finds that writing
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
		s.reserved = 0
	}
	return err
}

// Maintain keeps the reserve at its size and, after a failure, finds out whether
// the disk can be written again. A full one must have some room beyond the
// reserve. It is to be called about once a second.
func (s *Store) Maintain() {
	if s.Health() == nil {
		s.noteFailure(s.keepReserve())
		return
	}
	err := s.keepReserve()
	if err == nil {
		err = s.probe()
	}
	if err == nil {
		s.cfg.Log.Info("the disk can be written again")
		s.failure.Store(nil)
	} else if vfs.IsFull(err) {
		s.noteFailure(err)
	}
}

func (s *Store) probe() error {
	err := vfs.WriteFile(s.cfg.FS, s.path(probeName), vfs.Noise(s.cfg.ReserveBytes/2))
	if err != nil {
		return err
	}
	return s.cfg.FS.Remove(s.path(probeName))
}

// keepReserve makes the reserve large enough for the rewrite of a segment that
// is half finished. Segments grow with the backlog, and so does the reserve.
func (s *Store) keepReserve() error {
	s.reserveMu.Lock()
	defer s.reserveMu.Unlock()
	want := max(int64(s.cfg.ReserveBytes), min(s.DiskBytes()/backlogPerSegment, s.cfg.MaxSegmentBytes)/2)
	if s.reserved >= want && s.reserved <= 3*want {
		return nil
	}
	if want > int64(s.cfg.ReserveBytes) {
		want += want / 4 // so that it is not made anew each time
	}
	s.reserved = 0
	f, err := s.cfg.FS.Create(s.path(reserveName))
	if err != nil {
		return err
	}
	if err = errors.Join(vfs.Allocate(f, want), f.Close()); err == nil {
		s.reserved = want
	}
	return err
}
