// Package exit names the exit codes that all the programs share.
package exit

// The codes.
const (
	OK     = 0
	Failed = 1 // a failed check or a fatal error
	Usage  = 2 // an unknown or unparsable flag
)
