//go:build !unix

package main

import "io/fs"

// ownedByUs leaves the matter to the directory's access control list.
func ownedByUs(fs.FileInfo) bool { return true }
