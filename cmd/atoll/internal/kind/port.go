package kind

import (
	"errors"
	"fmt"
	"net"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/listen"
)

func checkPort(port int) error {
	address := "127.0.0.1:" + strconv.Itoa(port)
	if !inUse(address) {
		return nil
	}
	return fmt.Errorf("port %d is in use; stop what holds it, even if that is atoll serve, since Atoll will run in a container, or pick another with --port%s",
		port, listen.Hint(runtime.GOOS, address))
}

func inUse(address string) bool {
	// macOS lets a program open a port on loopback that another holds on every address.
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err == nil {
		conn.Close()
		return true
	}
	listener, err := net.Listen("tcp", address)
	if err == nil {
		listener.Close()
	}
	return errors.Is(err, syscall.EADDRINUSE) // Docker may open a port that this user may not
}
