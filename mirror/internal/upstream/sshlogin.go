package upstream

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/atoll/atoll/config"
)

var (
	errNoKey          = errors.New("no SSH key is at hand")
	errHostKeyChanged = errors.New("the host key has changed")
)

// sshLogin is the keys of both sides.
type sshLogin struct {
	config *ssh.ClientConfig
	close  func()
}

func sshLoginFor(ctx context.Context, t target) (sshLogin, error) {
	known, err := knownHostsFor(t)
	if err != nil {
		return sshLogin{}, err
	}
	login := sshLogin{close: func() {}}
	var keys []ssh.Signer
	if t.settings.SSHKey != "" {
		keys, err = readSSHKey(t.settings.SSHKey)
	} else {
		keys, login.close, err = agentKeys(ctx)
	}
	if err != nil {
		return sshLogin{}, err
	}
	login.config = &ssh.ClientConfig{
		User:            cmp.Or(t.url.User.Username(), gitUser),
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		HostKeyCallback: known.HostKeyCallback(),
		// Or the server may show a key of a type that the file does not have.
		HostKeyAlgorithms: known.HostKeyAlgorithms(t.url.Host),
	}
	return login, nil
}

// knownHostsFor returns a list that has a key of t.
func knownHostsFor(t target) (*knownhosts.HostKeyDB, error) {
	home, _ := os.UserHomeDir() // with none, the file is not found
	file := cmp.Or(t.settings.KnownHosts, filepath.Join("/", home, ".ssh", "known_hosts"))
	known, err := knownhosts.NewDB(file)
	switch {
	case err != nil && !errors.Is(err, os.ErrNotExist):
		// The library's error may quote the file, which may be a key by mistake.
		return nil, failf("%s cannot be read as a list of known hosts", file).fix("check knownHosts for %s under upstreams", t.host)
	case err != nil || len(known.HostKeys(t.url.Host)) == 0:
		return nil, failf("%s has no host key of %s", file, t).
			fix("check what ssh-keyscan -p %s %s prints, and give it as knownHosts for %s under upstreams", t.url.Port(), t.url.Hostname(), t.host)
	}
	return known, nil
}

func readSSHKey(file string) ([]ssh.Signer, error) {
	pem, err := config.ReadPEM(file)
	if err != nil {
		return nil, failf("%v", err).fix("check sshKey")
	}
	key, err := ssh.ParsePrivateKey(pem)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, failf("%s has a passphrase", file).fix("use a key with none, or leave sshKey out and add the key to ssh-agent")
	} else if err != nil {
		return nil, failf("%s holds no private key for SSH", file).fix("check sshKey")
	}
	return []ssh.Signer{key}, nil
}

// agentKeys returns the keys of the user's ssh-agent, which sign until done is called.
func agentKeys(ctx context.Context) (keys []ssh.Signer, done func(), err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil, nil, errNoKey
	}
	_ = conn.SetDeadline(time.Now().Add(execTimeout)) // a connection that is closed fails below
	keys, err = agent.NewClient(conn).Signers()
	if err != nil || len(keys) == 0 {
		conn.Close()
		return nil, nil, errNoKey
	}
	return keys, func() { conn.Close() }, nil
}

// sshFailure explains why no command could be started.
func sshFailure(t target, err error) failure {
	switch {
	case knownhosts.IsHostKeyChanged(err), strings.Contains(err.Error(), "no common algorithm for host key"), strings.Contains(err.Error(), "knownhosts: "):
		f := failf("%s shows another host key than the known one", t).
			fix("ask its admin whether the key has changed, and only then replace it in the list of known hosts")
		f.kind = errHostKeyChanged
		return f
	case strings.Contains(err.Error(), "unable to authenticate"): // x/crypto has no type for it
		f := failf("%s refused the SSH key", t).fix("check sshKey for %s under upstreams, and the user's name in the URL", t.host)
		f.kind = ErrDenied
		return f
	}
	return connectionFailure(t, grant{}, err)
}
