package maintain

import (
	"sync"
	"time"
)

// meterInterval is the least time between two reports of progress.
const meterInterval = 100 * time.Millisecond

// meter counts the bytes that several writers have written, and tells of them one call at a time.
type meter struct {
	total  int64
	report func(done, total int64) // may be nil

	mu   sync.Mutex
	done int64
	told time.Time
}

func (m *meter) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done += int64(len(p))
	if m.report != nil && (time.Since(m.told) >= meterInterval || m.done == m.total) {
		m.told = time.Now()
		m.report(m.done, m.total)
	}
	return len(p), nil
}
