// Package e2e holds the tests that use the programs as their users do: as real
// processes, over loopback sockets. Each file has one subject.
package e2e
