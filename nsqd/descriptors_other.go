//go:build !unix

package nsqd

import "math"

// descriptorLimit has no limit to report: sockets and files share none here.
func descriptorLimit() int64 { return math.MaxInt32 }
