// Package credentials reads logins: those that the config describes, and those that
// Docker and Helm hold for the user. It keeps none of them.
package credentials

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/command"
	"github.com/atoll/atoll/mirror/internal/sniff"
)

const (
	// maxOutput bounds what an exec command or a credential helper prints.
	maxOutput = 64 << 10

	// identityUser is the username by which Docker marks a password as an identity token.
	identityUser = "<token>"
)

// Login is what an upstream is told about who is asking. The zero Login is anonymous.
type Login struct {
	Username      string
	Password      string
	IdentityToken string // an OAuth2 refresh token, as ACR issues
	RegistryToken string // a bearer token that needs no exchange
}

// Anonymous reports whether there is nothing to tell.
func (l Login) Anonymous() bool { return l == Login{} }

// Basic returns the value of an Authorization header, or "" for no login.
func (l Login) Basic() string {
	if l.Username == "" && l.secret() == "" {
		return ""
	}
	return "Basic " + l.encoded()
}

// Secrets returns each form in which the login is sent, to keep them out of errors.
func (l Login) Secrets() []string {
	if l.Anonymous() {
		return nil
	}
	return []string{l.Password, l.IdentityToken, l.RegistryToken, l.encoded()}
}

func (l Login) secret() string { return cmp.Or(l.Password, l.IdentityToken) }

func (l Login) encoded() string {
	return base64.StdEncoding.EncodeToString([]byte(l.Username + ":" + l.secret()))
}

func newLogin(username, secret string) Login {
	if username == identityUser {
		return Login{Username: username, IdentityToken: secret}
	}
	return Login{Username: username, Password: secret}
}

// Reader reads logins.
type Reader struct {
	// Timeout bounds an exec command or a credential helper.
	Timeout time.Duration
}

// Present reports whether c describes a login.
func Present(c config.Credentials) bool {
	return c.Username != "" || c.Password != (config.Secret{}) || len(c.Exec) > 0 || c.Docker
}

// Configured reads the login that c describes. Docker's is that of the first of
// hosts for which it holds one.
func (r Reader) Configured(ctx context.Context, c config.Credentials, hosts []string) (Login, error) {
	if c.Docker {
		login, err := r.stored(ctx, dockerConfig(), hosts)
		if err == nil && login.Anonymous() {
			err = fmt.Errorf(`docker is true, but Docker holds no login; run "docker login %s"`, hosts[0])
		}
		return login, err
	}
	password, err := r.password(ctx, c)
	if err != nil {
		return Login{}, err
	}
	return newLogin(c.Username, password), nil
}

func (r Reader) password(ctx context.Context, c config.Credentials) (string, error) {
	if len(c.Exec) > 0 {
		return r.fromCommand(ctx, c.Exec)
	}
	return c.Password.Read()
}

// fromCommand shows neither the command's arguments nor its stderr: either may hold
// a password that is not known here, and so cannot be hidden.
func (r Reader) fromCommand(ctx context.Context, args []string) (string, error) {
	output, err := command.Command{Args: args, Timeout: r.Timeout, MaxOutput: maxOutput}.Output(ctx)
	if err != nil {
		return "", fmt.Errorf("the command %s %w; run the exec command by hand to see why", args[0], err)
	}
	password := strings.TrimSpace(string(sniff.Text(output)))
	if password == "" {
		return "", fmt.Errorf("the command %s printed nothing; exec must print the password on stdout", args[0])
	}
	return password, nil
}
