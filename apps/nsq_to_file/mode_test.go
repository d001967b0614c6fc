//go:build unix

package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestModesAreLeftToTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	o, root := optionsFor(t, "--work-dir=$/work --filename-format=sub/<TOPIC><REV>")
	closeFile(t, openAndWrite(t, o, "m"))
	for name, want := range map[string]fs.FileMode{"work": 0o770, "out": 0o770, "out/sub": 0o770, "out/sub/t-000000": 0o666} {
		info, err := os.Stat(filepath.Join(root, name))
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
}
