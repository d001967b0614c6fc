// Package legacy owns NSQ 1.3's data directory: it imports one at start, and
// exports to one as the way back.
//
// That directory is flat. nsqd.dat lists topics and channels as JSON. Each has a
// queue, named <topic> or <topic>:<channel>, with these files:
//
//	<queue>.diskqueue.meta.dat    "<depth>\n<read file>,<offset>\n<write file>,<offset>\n"
//	<queue>.diskqueue.NNNNNN.dat  records: | size 4 | timestamp 8 | deliveries 2 | ID 16 | body |
package legacy

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"nsq/nsqd/internal/broker"
)

const (
	listName = "nsqd.dat"

	// guard stands in nsqd.dat while the data is ours. It is not JSON, so NSQ 1.3
	// refuses to start, rather than ignore a backlog.
	guard = "This data is in a format that NSQ 1.3 cannot read. To go back, first run: nsqd --export\n"

	// These exist while an import or an export is under way.
	importListName = "nsqd.dat.importing"
	exportListName = "nsqd.dat.exporting"
	exportedName   = broker.DirName + ".exported"

	// unreadSuffix marks the end of a data file that an import could not read.
	unreadSuffix = ".unread"

	// A record is a message frame without the frame's type.
	recordHeaderSize = 4 + 8 + 2 + 16
)

// A list is the contents of nsqd.dat.
type list struct {
	Topics  []listedTopic `json:"topics"`
	Version string        `json:"version"`
}

type listedTopic struct {
	Name     string          `json:"name"`
	Paused   bool            `json:"paused"`
	Channels []listedChannel `json:"channels"`
}

type listedChannel struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
}

func queueName(topic, channel string) string {
	switch {
	case channel == "":
		return topic
	case runtime.GOOS == "windows":
		return topic + ";" + channel
	}
	return topic + ":" + channel
}

// A directory is a data path.
type directory struct{ broker.Config }

func (d directory) path(name string) string { return filepath.Join(d.DataPath, name) }

func (d directory) metaPath(queue string) string { return d.path(queue + ".diskqueue.meta.dat") }

func (d directory) dataPath(queue string, number int64) string {
	return d.path(fmt.Sprintf("%s.diskqueue.%06d.dat", queue, number))
}

var dataFileName = regexp.MustCompile(`^(.+)\.diskqueue\.(\d{6,18})\.dat(\.bad)?$`)

// dataFiles returns the numbers of each queue's data files, in order, and the
// names of those that NSQ 1.3 has set aside.
func (d directory) dataFiles() (numbers map[string][]int64, bad []string, err error) {
	names, err := d.FS.List(d.DataPath)
	numbers = map[string][]int64{}
	for _, name := range names {
		if parts := dataFileName.FindStringSubmatch(name); parts != nil && parts[3] != "" {
			bad = append(bad, name)
		} else if parts != nil {
			n, _ := strconv.ParseInt(parts[2], 10, 64)
			numbers[parts[1]] = append(numbers[parts[1]], n)
		}
	}
	for _, files := range numbers {
		slices.Sort(files)
	}
	return numbers, bad, err
}
