package bench

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

// The two ends of a veth pair.
const (
	nearAddress = "192.0.2.1"
	farAddress  = "192.0.2.2"
)

// namespace is a network namespace, by the ID of a sleeping process that holds it open.
type namespace string

// vethPair returns two namespaces that reach only each other. A user namespace around them spares it root.
func vethPair(b *testing.B) (near, far namespace) {
	near = heldBy(b, NewClient(b, "unshare").Background("--map-root-user", "--net", "sleep", "1h"))
	far = heldBy(b, near.background(b, "unshare", "--net", "sleep", "1h"))
	near.ip(b, "link add name eth0 type veth peer name eth0 netns "+string(far))
	for end, address := range map[namespace]string{near: nearAddress, far: farAddress} {
		end.ip(b, "address add "+address+"/24 dev eth0")
		end.ip(b, "link set eth0 up")
		end.ip(b, "link set lo up")
	}
	return near, far
}

func heldBy(b *testing.B, holder *Process) namespace {
	Eventually(b, "a new namespace", func() bool {
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", holder.Pid()))
		return string(name) == "sleep\n"
	})
	return namespace(strconv.Itoa(holder.Pid()))
}

// command returns the arguments by which nsenter runs a program there.
func (n namespace) command(program string, args ...string) []string {
	return append([]string{"--target", string(n), "--user", "--preserve-credentials", "--net", program}, args...)
}

func (n namespace) background(b *testing.B, program string, args ...string) *Process {
	return NewClient(b, "nsenter").Background(n.command(program, args...)...)
}

func (n namespace) ip(b *testing.B, args string) {
	NewClient(b, "nsenter").Run(n.command(Program(b, "ip"), Args(args)...)...)
}
