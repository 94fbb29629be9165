package bucket

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go/aws/awserr"
	"github.com/aws/aws-sdk-go/aws/credentials"

	"github.com/atoll/atoll/config"
)

// keyLifetime is how long it takes to notice a new key in a file.
const keyLifetime = 5 * time.Second

// keys gives the SDK the config's keys, and follows them as they are rotated.
// It remembers the keys in use, wherever they came from.
type keys struct {
	credentials.Expiry
	access, secret config.Secret

	mu   sync.Mutex
	last credentials.Value
}

func (k *keys) inConfig() bool { return k.access != config.Secret{} }

func (k *keys) Retrieve() (credentials.Value, error) {
	access, accessErr := k.access.Read()
	secret, secretErr := k.secret.Read()
	k.SetExpiration(time.Now().Add(keyLifetime), 0)
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := errors.Join(accessErr, secretErr); err == nil {
		k.last = credentials.Value{AccessKeyID: access, SecretAccessKey: secret}
	} else if !k.last.HasKeys() { // else a file is being replaced
		return k.last, fmt.Errorf("reading its keys: %w", err)
	}
	return k.last, nil
}

func (k *keys) remember(value credentials.Value) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.last = value
}

// hide takes the keys out of a store's words, since some quote the request.
func (k *keys) hide(text string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.last.HasKeys() {
		return text
	}
	if k.last.SessionToken != "" {
		text = strings.ReplaceAll(text, k.last.SessionToken, "***")
	}
	return strings.NewReplacer(k.last.SecretAccessKey, "***", k.last.AccessKeyID+"/", "***/").Replace(text)
}

// codeNoKeys marks an error whose message says why there are no keys, and what to do.
const codeNoKeys = "NoKeys"

// foundKeys gives the keys that the SDK has found. Without it, a token service's refusal would
// look like the bucket's.
type foundKeys struct {
	found *credentials.Credentials
	inUse *keys
}

func (f foundKeys) IsExpired() bool { return f.found.IsExpired() }

func (f foundKeys) Retrieve() (credentials.Value, error) {
	f.found.Expire() // the store may have refused them before their time
	value, err := f.found.Get()
	if err != nil {
		return value, awserr.New(codeNoKeys, whyNoKeys(err), nil)
	}
	f.inUse.remember(value)
	return value, nil
}
