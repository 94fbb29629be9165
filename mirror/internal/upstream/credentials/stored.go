package credentials

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/command"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream/helm"
)

// helperNotFound is how a credential helper says that it has no login for a host.
const helperNotFound = "credentials not found"

// store is Docker's config.json, whose format Helm shares. authn.DefaultKeychain
// cannot read Helm's file, runs helpers with no timeout under one lock for all
// hosts, and passes their stderr through, as oras-go's store does too.
type store struct {
	Auths       map[string]json.RawMessage `json:"auths"`
	CredHelpers map[string]string          `json:"credHelpers"`
	CredsStore  string                     `json:"credsStore"`
}

// Stored returns the user's login for the first of hosts that has one: Docker's, or
// else Helm's. Given a choice, it passes over the login that was just refused.
func (r Reader) Stored(ctx context.Context, hosts []string, refused Login) (Login, error) {
	var fallback Login
	var problem error
	for _, path := range []string{dockerConfig(), helm.RegistryConfig()} {
		login, err := r.stored(ctx, path, hosts)
		switch {
		case err != nil:
			problem = err
		case login.Anonymous():
		case login != refused:
			return login, nil
		default:
			fallback = login
		}
	}
	if fallback.Anonymous() {
		return Login{}, problem
	}
	return fallback, nil
}

func dockerConfig() string {
	if dir := os.Getenv("DOCKER_CONFIG"); dir != "" {
		return filepath.Join(dir, "config.json")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "" // no such file
	}
	return filepath.Join(home, ".docker", "config.json")
}

func (r Reader) stored(ctx context.Context, path string, hosts []string) (Login, error) {
	s, err := readStore(path)
	if err != nil {
		return Login{}, err
	}
	for _, host := range hosts {
		if login, err := r.lookUp(ctx, s, host); err != nil || !login.Anonymous() {
			return login, err
		}
	}
	return Login{}, nil
}

func readStore(path string) (store, error) {
	var s store
	text, err := config.ReadText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	if len(bytes.TrimSpace(text)) > 0 && json.Unmarshal(text, &s) != nil {
		return s, fmt.Errorf("%s is not a valid file of logins; repair or remove it", path)
	}
	return s, nil
}

func (r Reader) lookUp(ctx context.Context, s store, host string) (Login, error) {
	key := keyOf(s.Auths, host)
	helper, named := s.CredHelpers[keyOf(s.CredHelpers, host)]
	if !named {
		helper = s.CredsStore
	}
	if helper != "" {
		if login, err := r.askHelper(ctx, helper, key); err != nil || !login.Anonymous() {
			return login, err
		}
	}
	var auth authn.AuthConfig
	if entry, ok := s.Auths[key]; ok && json.Unmarshal(entry, &auth) != nil {
		return Login{}, fmt.Errorf("the stored login for %s is damaged; log in again", host)
	}
	return Login{
		Username:      auth.Username,
		Password:      auth.Password,
		IdentityToken: auth.IdentityToken,
		RegistryToken: auth.RegistryToken,
	}, nil
}

// keyOf returns the key under which entries holds host, or the one that Docker would
// use. Other tools and older versions write a URL.
func keyOf[V any](entries map[string]V, host string) string {
	usual := host
	if host == naming.DockerHub {
		usual = authn.DefaultAuthKey
	}
	if _, ok := entries[usual]; ok {
		return usual
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		address := strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://")
		if name, _, _ := strings.Cut(address, "/"); naming.Host(name) == host {
			return key
		}
	}
	return usual
}

// askHelper follows https://docs.docker.com/reference/cli/docker/login/#credential-helper-protocol.
func (r Reader) askHelper(ctx context.Context, helper, server string) (Login, error) {
	program := "docker-credential-" + helper
	get := command.Command{Args: []string{program, "get"}, Stdin: server, Timeout: r.Timeout, MaxOutput: maxOutput}
	output, err := get.Output(ctx)
	if err != nil && bytes.Contains(output, []byte(helperNotFound)) {
		return Login{}, nil
	}
	var answer struct{ Username, Secret string }
	if err == nil && json.Unmarshal(output, &answer) != nil {
		err = errors.New("printed no login")
	}
	if err != nil {
		return Login{}, fmt.Errorf("the credential helper %s %w; repair it, or remove it from credsStore and credHelpers", program, err)
	}
	return newLogin(answer.Username, answer.Secret), nil
}
