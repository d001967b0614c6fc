package proc

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func readUsage(pid int) Usage {
	status := fmt.Sprintf("/proc/%d/status", pid)
	return Usage{CPU: readCPU(pid), Resident: kibField(status, "VmRSS"), Peak: kibField(status, "VmHWM")}
}

// readCPU reads the clock that clock_getcpuclockid(3) names. /proc has the same
// figure only in steps of 10 ms.
func readCPU(pid int) time.Duration {
	const schedulerClock = 2
	var t unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|schedulerClock), &t) != nil {
		return 0
	}
	return time.Duration(t.Nano())
}

// Hardware names the processor and the size of memory.
func Hardware() string {
	return fmt.Sprintf("%s, %.0f GiB", field("/proc/cpuinfo", "model name"),
		float64(kibField("/proc/meminfo", "MemTotal"))/(1<<30))
}

// field returns the value of a "key: value" line, or "" if there is none, as
// when the process has just gone.
func field(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func kibField(path, key string) (bytes int64) {
	fmt.Sscan(field(path, key), &bytes)
	return bytes << 10
}
