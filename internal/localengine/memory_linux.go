package localengine

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// memoryBytes is the machine's memory, or the container's limit if that is lower.
func memoryBytes() (uint64, error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return 0, err
	}
	total := info.Totalram * uint64(info.Unit)
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max") // Absent or "max" when there is no limit.
	if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return min(total, limit), nil
	}
	return total, nil
}
