// Package sandbox runs a function in a child process of the same binary, so that input which makes it
// loop, recurse or allocate without end costs only that call.
//
// The child inherits no environment, and ends when its parent does. It lowers its limit on open files to
// zero before it works, so it can open no socket or file.
//
// It is no container. The child runs as the parent's user, and code that broke out of the function would
// have that user's rights.
package sandbox
