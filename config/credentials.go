package config

import (
	"net/url"
	"time"
)

// Credentials say where the login for an upstream comes from. At most one of
// Password, Exec and Docker is set.
type Credentials struct {
	Username string
	Password Secret

	// Exec is a command that prints the password, which is then used for TTL.
	Exec []string
	TTL  time.Duration

	// Docker takes the login that Docker holds for the host.
	Docker bool
}

// HasLogin reports whether the configuration gives one for host.
func (c *Config) HasLogin(host string) bool { return c.Upstreams[host].Credentials.sources() > 0 }

// sources counts the places that the password is said to come from.
func (c Credentials) sources() int {
	return c.Password.sources() + countTrue(len(c.Exec) > 0, c.Docker)
}

func (l *loader) credentials(c *Credentials, v value) error {
	const defaultTTL = 5 * time.Minute
	c.TTL = -1
	err := fields{
		"username":     scalar(&c.Username, word),
		"password":     secretValue(&c.Password.Value),
		"passwordEnv":  scalar(&c.Password.Env, parseVariable),
		"passwordFile": scalar(&c.Password.File, l.path),
		"exec":         l.command(&c.Exec, "[aws, ecr, get-login-password]"),
		"ttl":          scalar(&c.TTL, ParseDuration),
		"docker":       scalar(&c.Docker, boolean),
	}.decode(v)
	switch {
	case err != nil:
		return err
	case c.sources() != 1:
		return v.errorf("set exactly one of password, passwordEnv, passwordFile, exec and docker")
	case c.Docker && c.Username != "":
		return v.errorf("docker takes the user name from Docker's login; remove username")
	case !c.Docker && c.Username == "":
		return v.errorf("the password needs a username beside it; add one")
	case c.TTL >= 0 && c.Exec == nil:
		return v.errorf("ttl belongs to exec, and other passwords are read again when refused; remove it")
	case c.TTL < 0 && c.Exec != nil:
		c.TTL = defaultTTL
	}
	c.TTL = max(c.TTL, 0)
	return nil
}

// keepLogin takes the login of a URL, if it has one, for its host.
func (l *loader) keepLogin(host string, login *url.Userinfo) {
	if login != nil {
		password, _ := login.Password()
		l.logins[host] = Credentials{Username: login.Username(), Password: Secret{Value: password}}
	}
}
