package harness

import (
	"os"
	"testing"
)

// MemoryDir is t.TempDir in memory, where the system has that. On a disk, most of the time of many small writes goes to fsync.
func MemoryDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "atoll-test") //nolint:usetesting // t.TempDir takes no parent
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// NewInMemory is [New] in a [MemoryDir], for a test whose content is small.
func NewInMemory(t testing.TB, config ...string) *Atoll {
	t.Helper()
	a := New(t)
	a.Dir = MemoryDir(t)
	a.Configure(config...)
	return a
}
