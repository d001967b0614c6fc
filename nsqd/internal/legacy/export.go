package legacy

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"nsq/internal/protocol"
	"nsq/internal/vfs"
	"nsq/nsqd/internal/broker"
)

// Export rewrites a stopped node's data as NSQ 1.3's. Ours stays whole until
// all of the copy is synced, so an export that was cut short can be run again.
func Export(cfg broker.Config) error {
	d := directory{cfg}
	if finished, err := d.finishExport(); finished || err != nil {
		return err
	}
	names, err := d.FS.List(d.DataPath)
	if err != nil {
		return err
	}
	if !slices.Contains(names, broker.DirName) {
		d.Log.Info("there is nothing to export", "path", d.DataPath)
		return nil
	}
	cfg.Rules, cfg.MaxDiskBytes = nil, 0
	b, err := broker.Open(cfg)
	if err != nil {
		return err
	}
	if err = d.claim(b); err == nil {
		err = d.exportAll(b)
	}
	if err := errors.Join(err, b.Close()); err != nil {
		return err
	}
	if err := d.rename(d.path(broker.DirName), d.path(exportedName)); err != nil {
		return err
	}
	_, err = d.finishExport()
	return err
}

// finishExport does what follows the moment at which our directory is set aside,
// and reports whether there was such an export.
func (d directory) finishExport() (found bool, err error) {
	if _, err := d.FS.List(d.path(exportedName)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = vfs.SyncDir(d.FS, d.DataPath) // the setting aside, in case that was the crash
	if err == nil {
		if err = d.FS.Rename(d.path(exportListName), d.path(listName)); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err == nil {
		err = errors.Join(vfs.Discard(d.FS, d.path(importListName)), vfs.SyncDir(d.FS, d.DataPath))
	}
	if err == nil {
		err = vfs.DiscardDir(d.FS, d.path(exportedName))
	}
	if err == nil {
		d.Log.Info("the export is complete: the data is now NSQ 1.3's")
		err = vfs.SyncDir(d.FS, d.DataPath)
	}
	return true, err
}

func (d directory) exportAll(b *broker.Broker) (err error) {
	// Old files of our topics are left from an import, or from an earlier try.
	if err := errors.Join(b.Sync(), d.removeOldFiles(b)); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			d.removeOldFiles(b)
		}
	}()
	// Topics that an import has not reached are NSQ 1.3's still.
	untouched, _, err := d.pendingImport()
	if err != nil {
		return err
	}
	exported := list{Version: "1.3.0", Topics: slices.DeleteFunc(untouched, func(t listedTopic) bool {
		_, missing := b.FindTopic(t.Name)
		return missing == nil
	})}
	for _, name := range slices.Sorted(maps.Keys(b.Names())) {
		t, err := b.FindTopic(name)
		if err != nil {
			return err
		}
		listed := listedTopic{Name: name}
		for _, h := range t.Export() {
			if h.Channel == "" {
				listed.Paused = h.Paused
			} else {
				listed.Channels = append(listed.Channels, listedChannel{h.Channel, h.Paused})
			}
			if err := d.writeQueue(queueName(name, h.Channel), h); err != nil {
				return fmt.Errorf("exporting topic %s: %w", name, err)
			}
		}
		slices.SortFunc(listed.Channels, func(a, b listedChannel) int { return strings.Compare(a.Name, b.Name) })
		exported.Topics = append(exported.Topics, listed)
	}
	data, err := json.Marshal(exported)
	if err != nil {
		return err
	}
	return d.replace(exportListName, data)
}

func (d directory) removeOldFiles(b *broker.Broker) error {
	var queues []string
	for topic, channels := range b.Names() {
		for _, channel := range append(channels, "") {
			queues = append(queues, queueName(topic, channel))
		}
	}
	slices.Sort(queues)
	files, _, err := d.dataFiles()
	return errors.Join(err, d.removeQueues(queues, files))
}

func (d directory) writeQueue(queue string, h broker.Holding) error {
	w := queueWriter{directory: d, queue: queue}
	if err := errors.Join(h.Each(w.write), w.closeFile()); err != nil {
		return err
	}
	if w.depth == 0 {
		return nil
	}
	d.Log.Info("exported a queue", "queue", queue, "messages", w.depth, "largest", w.largest)
	if h.Deferred+h.Dead > 0 {
		d.Log.Info("NSQ 1.3 stores neither delays nor dead messages, so these will be delivered at once",
			"queue", queue, "deferred", h.Deferred, "dead", h.Dead)
	}
	return vfs.WriteFile(d.FS, d.metaPath(queue), fmt.Appendf(nil, metaFormat, w.depth, 0, 0, w.number, w.offset))
}

// A queueWriter writes one queue's data files.
type queueWriter struct {
	directory
	queue          string
	file           vfs.File
	number, offset int64 // where pending goes
	pending        []byte
	depth, largest int
}

func (w *queueWriter) write(m protocol.Message) (err error) {
	size := recordHeaderSize + len(m.Body())
	if w.file != nil && w.offset+int64(len(w.pending)+size) > w.MaxBytesPerFile {
		if err := w.closeFile(); err != nil {
			return err
		}
		w.number, w.offset = w.number+1, 0
	}
	if w.file == nil {
		path := w.dataPath(w.queue, w.number)
		if other, err := w.FS.Open(path); err == nil {
			other.Close()
			return fmt.Errorf("%s exists: this file system cannot tell apart names that differ only in case", path)
		}
		if w.file, err = w.FS.Create(path); err != nil {
			return err
		}
	}
	m.SetAttempts(m.Attempts() - 1)
	w.pending = append(binary.BigEndian.AppendUint32(w.pending, uint32(size-4)), m[protocol.FrameHeaderSize:]...)
	w.depth, w.largest = w.depth+1, max(w.largest, len(m.Body()))
	if len(w.pending) < 256<<10 {
		return nil
	}
	return w.flush()
}

func (w *queueWriter) flush() error {
	n, err := w.file.WriteAt(w.pending, w.offset)
	w.offset, w.pending = w.offset+int64(n), w.pending[:0]
	return err
}

func (w *queueWriter) closeFile() error {
	if w.file == nil {
		return nil
	}
	err := errors.Join(w.flush(), w.file.Sync(), w.file.Close())
	w.file = nil
	return err
}
