package control

import "runtime/debug"

// saveMemory returns what gives a pass's memory back. Go would keep it for the hours until the next.
func saveMemory() (done func()) { return debug.FreeOSMemory }
