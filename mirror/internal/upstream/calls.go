package upstream

import "sync"

// Calls keeps track of the hosts that one sync is waiting for. A nil one keeps track of nothing.
type Calls struct {
	// Avoid, if set, says which hosts are to fail at once. Set it before the first call.
	Avoid func(host string) bool

	mu    sync.Mutex
	hosts map[string]int
}

// WaitsFor reports whether a call to host is under way.
func (c *Calls) WaitsFor(host string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hosts[host] > 0
}

// Waiting reports whether any call is under way.
func (c *Calls) Waiting() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.hosts) > 0
}

// Begin counts a call, from before it waits for a slot until after its last attempt. It returns
// a [Temporary] error if host is to be avoided.
func (c *Calls) Begin(host string) (end func(), err error) {
	if c == nil {
		return func() {}, nil
	}
	if c.Avoid != nil && c.Avoid(host) {
		return nil, failf("an earlier sync is still waiting for %s", host).withAttempts(attemptsLater)
	}
	c.add(host, 1)
	return func() { c.add(host, -1) }, nil
}

func (c *Calls) add(host string, calls int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hosts == nil {
		c.hosts = map[string]int{}
	}
	c.hosts[host] += calls
	if c.hosts[host] == 0 {
		delete(c.hosts, host)
	}
}
