// Package faultfs is an in-memory vfs.FS for tests. It can fail any call, fill
// up, kill its process in the middle of a write, and at a power loss keep any
// part of what was not synced, directory entries included. All its choices come
// from one seeded source, so a run can be repeated.
package faultfs

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
)

// sectorSize is the grain at which a power loss tears writes.
const sectorSize = 128

// A Disk is what outlasts a process.
type Disk struct {
	mu       sync.Mutex
	random   *rand.Rand
	root     *node
	process  *Process
	capacity int
	fault    func(op, path string) error
	fuse     int // changes until the process dies; 0 for never
}

// A node is a file or a directory.
type node struct {
	data, syncedData []byte
	allocated        int     // space taken besides the data
	writes           []write // since the last sync

	entries, syncedEntries map[string]*node // nil for a file
	changes                []change         // since the last sync
}

type write struct {
	offset int
	data   []byte
}

// A change gives a name to a node, which loses any other, or for nil removes it.
type change struct {
	name string
	node *node
}

// NewDisk returns an empty disk, whose root is the directory "/".
func NewDisk(random *rand.Rand) *Disk { return &Disk{random: random, root: newDir()} }

func newDir() *node { return &node{entries: map[string]*node{}, syncedEntries: map[string]*node{}} }

// Start kills the process that is using the disk, and returns the next.
func (d *Disk) Start() *Process {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.process = &Process{disk: d}
	return d.process
}

// SetCapacity limits the size of all files together. 0 is no limit.
func (d *Disk) SetCapacity(bytes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity = bytes
}

// SetFault has every call ask fault, which may block, whether to fail. The ops
// are create, open, list, mkdir, rename, remove, read, write, size and sync. A
// write that fails may be partly done. A file's sync that fails forgets what it
// did not get to the device, as Linux does.
func (d *Disk) SetFault(fault func(op, path string) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = fault
}

// KillAfter kills the process during the n'th change from now. 0 is never.
func (d *Disk) KillAfter(n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fuse = n
}

// Used returns the size of all files.
func (d *Disk) Used() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.root.used()
}

func (n *node) used() int {
	total := len(n.data) + n.allocated
	for _, child := range n.entries {
		total += child.used()
	}
	return total
}

// LosePower kills the process and keeps a random part of what was not synced.
func (d *Disk) LosePower() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.process = nil
	d.revert(d.root)
}

func (d *Disk) revert(n *node) {
	keep := d.someOf()
	if n.entries == nil {
		n.persist(keep)
		n.data = slices.Clone(n.syncedData)
		return
	}
	for _, c := range n.changes {
		if keep() {
			c.apply(n.syncedEntries)
		}
	}
	n.entries, n.changes = maps.Clone(n.syncedEntries), nil
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		d.revert(n.entries[name])
	}
}

// someOf returns a coin that says never, always, or something between.
func (d *Disk) someOf() func() bool {
	chance := []float64{0, 0.5, 0.9, 1}[d.random.IntN(4)]
	return func() bool { return d.random.Float64() < chance }
}

// persist gets the sectors that keep chooses to the device, and forgets the rest.
func (n *node) persist(keep func() bool) {
	for _, w := range n.writes {
		for len(w.data) > 0 {
			size := min(len(w.data), sectorSize-w.offset%sectorSize)
			if keep() {
				n.syncedData = overwrite(n.syncedData, w.offset, w.data[:size])
			}
			w.offset, w.data = w.offset+size, w.data[size:]
		}
	}
	n.writes = nil
}

func overwrite(file []byte, offset int, data []byte) []byte {
	file = append(file, make([]byte, max(offset+len(data)-len(file), 0))...)
	copy(file[offset:], data)
	return file
}

func (c change) apply(entries map[string]*node) {
	maps.DeleteFunc(entries, func(name string, n *node) bool { return name == c.name || n == c.node })
	if c.node != nil {
		entries[c.name] = c.node
	}
}

func (n *node) change(name string, child *node) {
	n.changes = append(n.changes, change{name, child})
	change{name, child}.apply(n.entries)
}
