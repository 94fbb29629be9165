package audit

import (
	"context"
	"net"

	"github.com/opencontainers/go-digest"
)

// Cause is who makes a change, and in the course of what.
type Cause struct {
	Action Action `json:"action"`
	Actor  Actor  `json:"actor"`
	// Bundle is set for an import.
	Bundle Bundle `json:"bundle,omitzero"`
	// Retention is the key of gc by which a collection took it, such as keep.versions.
	Retention string `json:"retention,omitempty"`
}

// Action is the work that a change is a part of. That of a command is the command's name.
type Action string

// The actions that need no command.
const (
	Sync        Action = "sync"
	Import      Action = "import"
	Push        Action = "push"
	PullThrough Action = "pull-through"
	Delete      Action = "delete"
	GC          Action = "gc"
	Repair      Action = "repair"
)

// Actor is who asked for the work.
type Actor struct {
	Kind ActorKind `json:"kind"`
	// User is a client's login, or the system's user who ran a command.
	User string `json:"user,omitempty"`
	// UID is that of a command's process. Where /etc/passwd lacks it, User is only the word of $USER.
	UID string `json:"uid,omitempty"`
	// SudoUser is who ran a command as User, by the word of SUDO_USER.
	SudoUser string `json:"sudoUser,omitempty"`
	// Address is a client's, or that of the replica on which a command was run.
	Address string `json:"address,omitempty"`
}

// ActorKind says how work came to Atoll.
type ActorKind string

// The kinds of actor.
const (
	Client   ActorKind = "client"
	Command  ActorKind = "command"
	Schedule ActorKind = "schedule"
	Inbox    ActorKind = "inbox"
	// Program is a Go program that uses the store and has named no actor.
	Program ActorKind = "program"
)

// From returns the actor at the host of a request's remote address.
func (a Actor) From(remoteAddr string) Actor {
	a.Address = remoteAddr
	if host, _, err := net.SplitHostPort(remoteAddr); err == nil {
		a.Address = host
	}
	return a
}

// Bundle is the file of an import.
type Bundle struct {
	Name string `json:"name"`
	// Digest is that of a bundle's record. Other tools' archives have none.
	Digest digest.Digest `json:"digest,omitempty"`
	// Signer is the fingerprint of the trusted key that verified it, and KeyFile the name of that key's file.
	Signer  digest.Digest `json:"signer,omitempty"`
	KeyFile string        `json:"keyFile,omitempty"`
}

type causeKey struct{}

// CauseOf returns as much of a cause as ctx has been given.
func CauseOf(ctx context.Context) Cause {
	cause, _ := ctx.Value(causeKey{}).(Cause)
	return cause
}

// WithCause returns a context whose changes are put down to cause.
func WithCause(ctx context.Context, cause Cause) context.Context {
	return context.WithValue(ctx, causeKey{}, cause)
}

// WithActor is [WithCause] for the actor alone.
func WithActor(ctx context.Context, actor Actor) context.Context {
	cause := CauseOf(ctx)
	cause.Actor = actor
	return WithCause(ctx, cause)
}

// WithRetention is [WithCause] for the key of gc alone.
func WithRetention(ctx context.Context, key string) context.Context {
	cause := CauseOf(ctx)
	cause.Retention = key
	return WithCause(ctx, cause)
}

// WithAction is [WithCause] for the action alone.
func WithAction(ctx context.Context, action Action) context.Context {
	cause := CauseOf(ctx)
	cause.Action = action
	return WithCause(ctx, cause)
}
