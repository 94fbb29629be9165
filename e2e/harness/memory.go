package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// PeakMemory returns the most bytes that the running process has had resident. It reads
// Linux's /proc, since a child's rusage also counts what its parent held when it forked.
func (p *Process) PeakMemory(t testing.TB) int64 {
	t.Helper()
	peak := PeakMemoryOf(p.Pid())
	if peak == 0 {
		t.Fatalf("/proc does not tell the memory of process %d", p.Pid())
	}
	return peak
}

// PeakMemoryOf is [Process.PeakMemory] by ID. It is 0 once the process has ended.
func PeakMemoryOf(pid int) int64 { return MemoryOf(pid, "VmHWM") }

// MemoryOf returns the bytes of one field of a process's status, such as VmRSS.
func MemoryOf(pid int, field string) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, figure, _ := strings.Cut(string(status), field+":")
	var kiB int64
	_, _ = fmt.Sscan(figure, &kiB)
	return kiB << 10
}
