package upstream

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSH serves a [Server]'s Git repositories on a port of its own, until the test ends.
type SSH struct {
	Host string // such as "127.0.0.1:40123"
	// KeyFile holds the one key that may log in, and KnownHostsFile the server's own.
	KeyFile, KnownHostsFile string
}

// URL returns the address of a repository.
func (s SSH) URL(name string) string { return "ssh://git@" + s.Host + "/" + name + ".git" }

// StartSSH starts to serve the Git repositories over SSH too.
func (s *Server) StartSSH() SSH {
	s.t.Helper()
	listener := listen(s.t, "127.0.0.1:0")
	dir := s.t.TempDir()
	started := SSH{Host: listener.Addr().String(), KeyFile: filepath.Join(dir, "key"), KnownHostsFile: filepath.Join(dir, "known_hosts")}
	hostKey := must(ssh.NewSignerFromKey(newSSHKey()))
	userKey := newSSHKey()
	check(os.WriteFile(started.KeyFile, pem.EncodeToMemory(must(ssh.MarshalPrivateKey(userKey, ""))), 0o600))
	check(os.WriteFile(started.KnownHostsFile, []byte(knownhosts.Line([]string{started.Host}, hostKey.PublicKey())+"\n"), 0o600))

	config := &ssh.ServerConfig{PublicKeyCallback: acceptOnly(must(ssh.NewPublicKey(userKey.Public())))}
	config.AddHostKey(hostKey)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { s.serveSSH(conn, config) })
		}
	})
	s.t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return started
}

func newSSHKey() ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(nil)
	check(err)
	return key
}

func acceptOnly(accepted ssh.PublicKey) func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
	return func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), accepted.Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}
}

func (s *Server) serveSSH(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for opened := range channels {
		channel, requests, err := opened.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			var exec struct{ Command string }
			isExec := request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil
			_ = request.Reply(isExec, nil) // a client that has gone needs none
			if isExec {
				exit := struct{ Status uint32 }{s.runOverSSH(channel, exec.Command)}
				_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
				channel.Close()
			}
		}
	}
}

func (s *Server) runOverSSH(channel ssh.Channel, command string) (status uint32) {
	s.mu.Lock()
	g := s.gitAt(strings.Trim(strings.TrimPrefix(command, "git-upload-pack "), "'"))
	s.mu.Unlock()
	if g == nil {
		fmt.Fprintln(channel.Stderr(), "no such repository")
		return 1
	}
	fmt.Fprint(channel, g.advertise())
	fmt.Fprint(channel, g.uploadPack(channel))
	return 0
}
