//go:build !linux

package proc

import "time"

func readUsage(int) Usage { return Usage{} }

func readCPU(int) time.Duration { return 0 }

// Hardware names the processor and the size of memory, where they are known.
func Hardware() string { return "unknown hardware" }
