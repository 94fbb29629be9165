package main

import (
	"cmp"
	"crypto/x509"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/bom"
)

const maxPasswordSize = 64 << 10

// login is what a command that talks to a URL is given to get in. Any field may be empty.
type login struct {
	ca                 []byte
	username, password string
}

func loginFlags(caUsage, usernameUsage string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "ca-file", TakesFile: true, Usage: caUsage},
		&cli.StringFlag{Name: "username", Aliases: []string{"u"}, Usage: usernameUsage},
		&cli.BoolFlag{Name: "password-stdin", Usage: "read that user's password from stdin"},
	}
}

func readLogin(c *cli.Context) (l login, err error) {
	if file := c.String("ca-file"); c.IsSet("ca-file") {
		l.ca, err = config.ReadPEM(file)
		if err != nil {
			return l, misuse(c, "--ca-file: %v", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(l.ca) {
			return l, misuse(c, "%s holds no certificate in PEM, which begins with -----BEGIN CERTIFICATE-----", file)
		}
	}
	l.username = c.String("username")
	if (l.username != "") != c.Bool("password-stdin") {
		return l, misuse(c, "--username and --password-stdin go together")
	}
	if l.username != "" {
		password, err := io.ReadAll(bom.Strip(io.LimitReader(c.App.Reader, maxPasswordSize)))
		l.password = strings.TrimRight(string(password), "\r\n")
		if err != nil || l.password == "" {
			return l, cmp.Or(err, misuse(c, "stdin holds no password"))
		}
	}
	return l, nil
}
