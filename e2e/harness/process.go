package harness

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var portsTaken atomic.Int32

// FreeHost returns a loopback address with a free port. The port lies below those that
// the kernel hands out, so that nothing else takes it before the server does.
func FreeHost(t testing.TB) string {
	t.Helper()
	const first, count = 10_000, 20_000
	for range count {
		host := fmt.Sprintf("127.0.0.1:%d", first+(os.Getpid()*1009+int(portsTaken.Add(1)))%count)
		if listener, err := net.Listen("tcp", host); err == nil {
			listener.Close()
			return host
		}
	}
	t.Fatal("no port is free")
	return ""
}

// Process is a server that a test has started. It ends with the test.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}

	mu  sync.Mutex
	log bytes.Buffer
}

// noPanic drops the words by which Kubernetes' API server says that a request whose client left did not panic.
var noPanic = strings.NewReplacer("panicked: false", "", "panic-reason: <nil>", "")

// Background starts the program, and shows its output if the test fails.
func (c *Client) Background(args ...string) *Process {
	c.t.Helper()
	p := &Process{cmd: c.Command(context.Background(), args...), exited: make(chan struct{})}
	p.cmd.Stdout = p
	p.cmd.Stderr = p
	if err := p.cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // ProcessState has the outcome
	}()
	c.t.Cleanup(func() {
		p.Signal(syscall.SIGKILL)
		Lacks(c.t, noPanic.Replace(p.Log()), "DATA RACE", "panic")
		if c.t.Failed() {
			c.t.Logf("%s printed:\n%s", p.cmd, p.Log())
		}
	})
	return p
}

func (p *Process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(b)
}

// Log returns what the process has printed so far.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// Pid returns the ID of the process.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends a signal, and returns the exit code once the process has ended.
func (p *Process) Signal(signal syscall.Signal) int {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	return p.Wait()
}

// Wait returns the exit code, or -1 if the process was killed or had to be.
func (p *Process) Wait() int {
	select {
	case <-p.exited:
	case <-time.After(commandTime):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
	return p.cmd.ProcessState.ExitCode()
}

// Await returns once url answers at all.
func (p *Process) Await(t testing.TB, url string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: waitTimeout}
	Eventually(t, url, func() bool {
		if p.Ended() {
			t.Fatalf("%s ended with code %d", p.cmd, p.cmd.ProcessState.ExitCode())
		}
		response, err := client.Get(url)
		return err == nil && response.Body.Close() == nil
	})
}

// Registry is the stock registry.
type Registry struct {
	*Process
	Host string
}

// StartRegistry runs the stock registry over the folder data. settings are more lines of its config.
func StartRegistry(t testing.TB, data string, settings ...string) *Registry {
	t.Helper()
	c := NewClient(t, "registry")
	host := FreeHost(t)
	config := c.Write("config.yml", fmt.Appendf(nil, `
version: 0.1
log: {level: error, accesslog: {disabled: true}}
http: {addr: %q}
storage:
  filesystem: {rootdirectory: %q}
  delete: {enabled: true}
  maintenance: {uploadpurging: {enabled: false}}
%s
`, host, data, strings.Join(settings, "\n")))
	r := &Registry{Process: c.Background("serve", config), Host: host}
	r.Await(t, "http://"+host+"/v2/")
	return r
}
