package listen

import "net"

// Hint ends the remedy for an address whose port is taken, where a system is known to take it.
// It is "" elsewhere. See https://developer.apple.com/forums/thread/682332.
func Hint(system, address string) string {
	_, port, _ := net.SplitHostPort(address)
	if system != "darwin" || port != "5000" && port != "7000" {
		return ""
	}
	return "; on macOS, AirPlay Receiver holds port " + port + " until you turn it off in System Settings, General, AirDrop & Handoff"
}
