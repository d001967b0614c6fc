package vfs

import (
	"path/filepath"
	"testing"
)

func TestAllocateWithAndWithoutTheSystemsHelp(t *testing.T) {
	const size = 1<<20 + 5
	for _, hide := range []bool{false, true} {
		f, err := OS.Create(filepath.Join(t.TempDir(), "f"))
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		if hide {
			f = struct{ File }{f}
		}
		if err := Allocate(f, size); err != nil {
			t.Fatal(err)
		}
		if got, err := f.Size(); got != size {
			t.Errorf("size %d, %v", got, err)
		}
	}
}
