package legacy

import (
	"bytes"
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

// Open opens the broker, and first takes over whatever NSQ 1.3 has left in the
// data path. If that is cut short, the next Open goes on with it.
func Open(cfg broker.Config) (*broker.Broker, error) {
	d := directory{cfg}
	if _, err := d.finishExport(); err != nil {
		return nil, err
	}
	b, err := broker.Open(cfg)
	if err != nil {
		return nil, err
	}
	if err = d.claim(b); err == nil {
		err = d.importAll(b)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// readOptional returns nil for a file that does not exist.
func (d directory) readOptional(path string) ([]byte, error) {
	data, err := vfs.ReadFile(d.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// replace writes a file in one durable step.
func (d directory) replace(name string, data []byte) error {
	temp := d.path(name + ".tmp")
	if err := vfs.WriteFile(d.FS, temp, data); err != nil {
		return err
	}
	return d.rename(temp, d.path(name))
}

func (d directory) rename(from, to string) error {
	if err := d.FS.Rename(from, to); err != nil {
		return err
	}
	return vfs.SyncDir(d.FS, d.DataPath)
}

// claim puts the guard in nsqd.dat, after setting aside the list that was there.
func (d directory) claim(b *broker.Broker) error {
	data, err := d.readOptional(d.path(listName))
	if err != nil || string(data) == guard {
		return err
	}
	var old list
	parseErr := json.Unmarshal(data, &old)
	ours := len(b.Names()) > 0
	switch {
	case parseErr == nil && len(old.Topics) > 0 && ours:
		return fmt.Errorf("%s lists topics of NSQ 1.3, but %s has topics too: move one of them to another data path",
			d.path(listName), d.path(broker.DirName))
	case parseErr == nil && len(old.Topics) > 0:
		err = d.replace(importListName, data)
	case parseErr != nil && !ours && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return fmt.Errorf("%s is damaged (%w): mend it, or remove it to import the queues as their files name them", d.path(listName), parseErr)
	case !ours:
		// No list, as after a damaged one was removed: go by the files.
		if files, _, listErr := d.dataFiles(); listErr != nil || len(files) > 0 {
			err = errors.Join(listErr, d.startImportIfNone())
		}
	}
	if err == nil {
		err = d.replace(listName, []byte(guard))
	}
	if err != nil && !(vfs.IsFull(err) && ours) {
		return fmt.Errorf("%w: %w", broker.ErrNotWritable, err)
	}
	return nil
}

func (d directory) startImportIfNone() error {
	if data, err := d.readOptional(d.path(importListName)); err != nil || data != nil {
		return err
	}
	return d.replace(importListName, []byte("{}"))
}

// pendingImport returns the topics of the import that is under way, and each
// queue's files. If there is no such import, files is nil.
func (d directory) pendingImport() (topics []listedTopic, files map[string][]int64, err error) {
	data, err := d.readOptional(d.path(importListName))
	if err != nil || data == nil {
		return nil, nil, err
	}
	var old list
	if err := json.Unmarshal(data, &old); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", d.path(importListName), err)
	}
	files, bad, err := d.dataFiles()
	for _, name := range bad {
		d.Log.Info("leaving alone a file that NSQ 1.3 set aside", "file", name)
	}
	return d.topicsToImport(old, files), files, err
}

// importAll imports the topics one by one, and removes each one's old files
// once its copy is synced. A topic that exists has been imported before.
func (d directory) importAll(b *broker.Broker) error {
	topics, files, err := d.pendingImport()
	if err != nil || files == nil {
		return err
	}
	var drained []string // queues without data, whose removal can wait
	for i, t := range topics {
		holdings, queues := d.holdings(t, files)
		hasData := slices.ContainsFunc(queues, func(q string) bool { return len(files[q]) > 0 })
		if _, missing := b.FindTopic(t.Name); missing != nil {
			d.Log.Info("importing a topic from NSQ 1.3", "topic", t.Name, "number", i+1, "of", len(topics))
			if err := b.Import(t.Name, holdings); err != nil {
				return fmt.Errorf("importing topic %s, which needs free space for a copy of its files: %w "+
					"(nothing is lost: start again to go on, or go back with --export)", t.Name, err)
			}
		}
		if !hasData {
			drained = append(drained, queues...)
		} else if err := d.removeImported(b, queues, files); err != nil {
			return err
		}
	}
	if err := d.removeImported(b, drained, files); err != nil {
		return err
	}
	if err = vfs.SyncDir(d.FS, d.DataPath); err == nil {
		err = d.FS.Remove(d.path(importListName))
	}
	if err == nil {
		d.Log.Info("the import is complete", "topics", len(topics))
		err = vfs.SyncDir(d.FS, d.DataPath)
	}
	return err
}

// topicsToImport returns what the list has, and also plain queues that only
// have files: they were created just before a crash, and may hold messages.
func (d directory) topicsToImport(old list, files map[string][]int64) (topics []listedTopic) {
	index, known := map[string]int{}, map[string]bool{}
	add := func(topic, channel string, paused bool) {
		queue := queueName(topic, channel)
		switch {
		case known[queue] || protocol.Ephemeral(topic) || protocol.Ephemeral(channel):
		case !protocol.ValidName(topic) || channel != "" && !protocol.ValidName(channel):
			d.Log.Warn("skipping a queue with an invalid name", "queue", queue)
		case channel == "":
			index[topic], topics = len(topics), append(topics, listedTopic{Name: topic, Paused: paused})
		default:
			t := &topics[index[topic]]
			t.Channels = append(t.Channels, listedChannel{channel, paused})
		}
		known[queue] = true
	}
	for _, t := range old.Topics {
		add(t.Name, "", t.Paused)
		for _, ch := range t.Channels {
			add(t.Name, ch.Name, ch.Paused)
		}
	}
	for _, queue := range slices.Sorted(maps.Keys(files)) {
		topic, channel, _ := strings.Cut(strings.ReplaceAll(queue, ";", ":"), ":")
		add(topic, "", false)
		add(topic, channel, false)
	}
	return topics
}

func (d directory) holdings(t listedTopic, files map[string][]int64) (holdings []broker.Holding, queues []string) {
	for _, ch := range append(slices.Clone(t.Channels), listedChannel{Paused: t.Paused}) {
		queue := queueName(t.Name, ch.Name)
		queues = append(queues, queue)
		holdings = append(holdings, broker.Holding{Channel: ch.Name, Paused: ch.Paused, Each: func(visit func(protocol.Message) error) error {
			return d.readQueue(queue, files[queue], visit)
		}})
	}
	return holdings, queues
}

func (d directory) removeImported(b *broker.Broker, queues []string, files map[string][]int64) error {
	if err := b.Sync(); err != nil {
		return err
	}
	return d.removeQueues(queues, files)
}

func (d directory) removeQueues(queues []string, files map[string][]int64) (err error) {
	for _, queue := range queues {
		for _, number := range files[queue] {
			err = errors.Join(err, vfs.Discard(d.FS, d.dataPath(queue, number)))
		}
		err = errors.Join(err, vfs.Discard(d.FS, d.metaPath(queue)))
	}
	return err
}
