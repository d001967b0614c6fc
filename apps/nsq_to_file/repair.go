package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"
)

// repairAll mends and delivers the files that crashed runs left open in dir.
// What it cuts off was never synced, so nsqd still has those messages.
func repairAll(dir string, log *slog.Logger) error {
	markers, err := listMarkers(dir)
	if err != nil {
		return err
	}
	var abandoned []*marker
	inUse := make(map[string]bool) // two runs may append to one plain file
	for _, info := range markers {
		path := filepath.Join(dir, info.Name())
		if info.Size() == 0 { // being made or removed, unless a crash came just then
			if time.Since(info.ModTime()) > time.Hour {
				os.Remove(path)
			}
			continue
		}
		switch m, err := claimMarker(path); {
		case errors.Is(err, fs.ErrNotExist): // its writer has just closed the file
		case err != nil:
			log.Warn("ignoring an unreadable marker", "marker", info.Name(), "err", err)
		case m.lock.Locked():
			abandoned = append(abandoned, m)
		default:
			inUse[m.Name.path(dir, m.Revision)] = true
			m.file.Close()
		}
	}

	for _, m := range abandoned {
		if path := m.Name.path(dir, m.Revision); !inUse[path] {
			if err := repair(path, m.note, log); err != nil {
				return fmt.Errorf("repairing %s after a crash: %w", path, err)
			}
		}
		if err := m.remove(); err != nil {
			return err
		}
	}
	return nil
}

// claimMarker opens a marker, and locks it unless its writer lives.
func claimMarker(path string) (m *marker, err error) {
	m = &marker{lock: newLock(path)}
	if m.file, err = os.OpenFile(path, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	if _, err = m.lock.TryLock(); err == nil {
		m.note, err = readNote(m.file)
	}
	if err != nil {
		m.file.Close()
		m.lock.Close()
		return nil, err
	}
	return m, nil
}

func repair(path string, n note, log *slog.Logger) error {
	kept, cut, err := cutTornEnd(path, n)
	switch {
	case errors.Is(err, fs.ErrNotExist): // never created, or already moved
		return nil
	case err != nil:
		return err
	case kept == 0:
		return os.Remove(path)
	}
	if path, err = n.deliver(path); err != nil {
		return err
	}
	log.Info("recovered after a crash", "file", path, "bytes_cut", cut)
	return nil
}

// cutTornEnd truncates a file after its last whole record or gzip member.
func cutTornEnd(path string, n note) (kept, cut int64, err error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, 0, err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, 0, err
	}
	start := min(n.Whole, size)
	wholeLength := wholeLines
	if n.Gzip {
		wholeLength = wholeMembers
	}
	whole, err := wholeLength(io.NewSectionReader(f, start, size-start))
	if err != nil {
		return 0, 0, err
	}
	if kept = start + whole; kept < size {
		if err := f.Truncate(kept); err != nil {
			return 0, 0, err
		}
	}
	return kept, size - kept, f.Sync()
}

// wholeLines returns the length of r up to its last newline.
func wholeLines(r *io.SectionReader) (int64, error) {
	buf := make([]byte, 64<<10)
	for end := r.Size(); end > 0; {
		start := max(0, end-int64(len(buf)))
		block := buf[:end-start]
		if _, err := r.ReadAt(block, start); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(block, '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, nil
}

// wholeMembers returns the length of the valid gzip members that r starts with.
func wholeMembers(r *io.SectionReader) (whole int64, err error) {
	buffered := bufio.NewReaderSize(r, 64<<10) // gzip reads no further in it than it must
	var member gzip.Reader
	for {
		if err = member.Reset(buffered); err == nil {
			member.Multistream(false)
			_, err = io.Copy(io.Discard, struct{ io.Reader }{&member})
		}
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable { // a failed read is not damage
			return 0, err
		} else if err != nil {
			return whole, nil
		}
		read, err := r.Seek(0, io.SeekCurrent)
		if err != nil {
			return 0, err
		}
		whole = read - int64(buffered.Buffered())
	}
}
