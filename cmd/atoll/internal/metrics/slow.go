package metrics

import (
	"sync"
	"time"
)

const (
	// restFactor keeps measuring to a hundredth of the time, however often Prometheus asks.
	restFactor = 100
	// measureWait is how long a scrape waits for a measure, before it goes on with the last figure.
	measureWait = 2 * time.Second
)

// Slow is a figure that takes too long to measure for each scrape.
type Slow struct {
	Measure func() (int64, error)

	// Rest is the least time between two measures.
	Rest time.Duration

	mu      sync.Mutex
	last    *int64
	due     time.Time
	running chan struct{}
}

// Value returns the latest figure, or nil if there is none yet.
func (s *Slow) Value() *int64 {
	if running := s.start(); running != nil {
		select {
		case <-running:
		case <-time.After(measureWait):
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

func (s *Slow) start() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil && !time.Now().Before(s.due) {
		s.running = make(chan struct{})
		go s.measure()
	}
	return s.running
}

func (s *Slow) measure() {
	start := time.Now()
	value, err := s.Measure()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.last = &value
	}
	close(s.running)
	s.running = nil
	s.due = time.Now().Add(max(s.Rest, restFactor*time.Since(start)))
}
