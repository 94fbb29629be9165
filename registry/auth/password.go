package auth

import (
	"context"
	"encoding/binary"
	"log/slog"
	"maps"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/crypto/bcrypt"

	"github.com/atoll/atoll/config"
)

// maxKnownLogins bounds the right passwords that need no bcrypt again.
const maxKnownLogins = 16384

// passwords checks passwords against their hashes.
type passwords struct {
	key     key
	users   map[string]config.User
	names   []string
	log     *slog.Logger
	compare func(hash, password []byte) error

	known    *lru.Cache[fingerprint, struct{}]
	failures *failures
	queue    *queue
}

func newPasswords(key key, users map[string]config.User, log *slog.Logger) *passwords {
	return &passwords{
		key:      key,
		users:    users,
		names:    slices.Sorted(maps.Keys(users)),
		log:      log,
		compare:  bcrypt.CompareHashAndPassword,
		known:    newCache[fingerprint, struct{}](maxKnownLogins),
		failures: newFailures(),
		queue:    newQueue(),
	}
}

// check reports whether password is name's. It never refuses the right one while ctx lasts.
func (p *passwords) check(ctx context.Context, client, name, password string) bool {
	// The pause comes first, since a guesser would not wait for the answer to a wrong guess.
	source := p.failures.source(client, name)
	if !p.failures.pause(ctx, source) {
		return false
	}
	// A login is known only from its own client, so that no other can try guesses on the cache.
	login := p.key.sum("login", client, name, password)
	_, right := p.known.Get(login)
	if !right {
		right = p.queue.run(ctx, client, func() bool { return p.verify(login, client, name, password) })
	}
	p.failures.note(source, right)
	return right
}

func (p *passwords) verify(login fingerprint, client, name, password string) bool {
	if p.known.Contains(login) { // it was ahead in the queue too
		return true
	}
	user, ok := p.users[name]
	switch {
	case !ok:
		_ = p.compare([]byte(p.decoy(name)), []byte(password))
		p.log.Warn("login failed: no such user", "client", client) // the name may be a misplaced password
		return false
	case p.compare([]byte(user.Hash), []byte(password)) != nil:
		p.log.Warn("login failed: wrong password", "client", client, "user", name)
		return false
	}
	p.known.Add(login, struct{}{})
	return true
}

// decoy picks a real user's hash for an unknown name, always the same, so that the name
// takes as long as a known one even where the hashes differ in cost.
func (p *passwords) decoy(name string) string {
	if len(p.names) == 0 {
		return ""
	}
	sum := p.key.sum("decoy", name)
	return p.users[p.names[binary.BigEndian.Uint64(sum[:])%uint64(len(p.names))]].Hash
}
