// Package gotemplate runs the Go templates that a source has, with Sprig's functions. They may come from anyone and
// run in this process, so all their work is counted against a [Budget].
//
// No function reads the environment or the network, or makes a key, a certificate or a password hash. Those that
// read the clock or are random are there only if the [Dialect] asks for them.
//
// A template, its output and each value in it may have 4 MiB. One budget allows 128 MiB of work, where an action or
// a turn of a loop counts as 256 bytes.
package gotemplate
