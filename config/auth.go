package config

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Auth says who may do what.
type Auth struct {
	// AnonymousPull lets clients read without logging in.
	AnonymousPull bool

	Users map[string]User // by name
	OIDC  []Issuer
	Rules []Rule

	// PushingWorkloads and AdminWorkloads are the users of OIDC that push and admin name.
	PushingWorkloads, AdminWorkloads UserList

	// Unknown holds the names in the lists of users under which nobody can log in. That is no mistake,
	// or removing such a user would leave the last good config in force, and the user with it.
	Unknown []string
}

// User is a line of the htpasswd file, with the rights that the config gives it.
// Every user may pull where no rule matches.
type User struct {
	Hash  string // bcrypt
	Push  bool
	Admin bool
}

func (l *loader) auth(v value) error {
	var (
		file                   string
		anonymous              = "pull"
		pushers, admins, rules value
	)
	a := &Auth{}
	l.cfg.Auth = a
	err := fields{
		"htpasswd": l.content(func(path string, text []byte) (err error) {
			file = path
			a.Users, err = parseHtpasswd(path, text)
			return err
		}),
		"oidc":      list(l.issuer),
		"anonymous": scalar(&anonymous, oneOf("pull", "none")),
		"push":      keep(&pushers),
		"admin":     keep(&admins),
		"rules":     keep(&rules),
	}.decode(v)
	if err != nil {
		return err
	}
	if file == "" && len(a.OIDC) == 0 {
		return v.errorf("htpasswd is missing; name a file of users, made with: htpasswd -cB users NAME")
	}
	a.AnonymousPull = anonymous == "pull"
	if pushers.node == nil {
		for name, user := range a.Users {
			a.Users[name] = User{Hash: user.Hash, Push: true}
		}
	}
	if err := cmp.Or(a.grant(pushers, false), a.grant(admins, true)); err != nil || rules.node == nil {
		return err
	}
	return list(a.rule)(rules)
}

// grant lets the users in a list push, and makes them admins if admin is set.
func (a *Auth) grant(names value, admin bool) error {
	if names.node == nil {
		return nil
	}
	return list(func(v value) error {
		var name string
		if err := scalar(&name, word)(v); err != nil {
			return err
		}
		user, isUser := a.Users[name]
		switch {
		case isUser:
			a.Users[name] = User{Hash: user.Hash, Push: true, Admin: admin}
		case !IsWorkload(name) || !a.knows(name):
			a.Unknown = append(a.Unknown, name)
		case admin:
			return a.addTo(&a.AdminWorkloads, false)(v)
		default:
			return a.addTo(&a.PushingWorkloads, false)(v)
		}
		return nil
	})(names)
}

// maxBcryptCost is the most that htpasswd writes. One check then takes about ten seconds.
const maxBcryptCost = 17

var bcryptHash = regexp.MustCompile(`^\$2[aby]\$(0[4-9]|[1-3]\d)\$[./A-Za-z0-9]{53}$`)

// parseHtpasswd reads lines of NAME:HASH. Its errors never repeat what may be a password or a hash.
func parseHtpasswd(file string, text []byte) (map[string]User, error) {
	if err := checkText(file, text); err != nil {
		return nil, err
	}
	users, lines := map[string]User{}, map[string]int{}
	for i, line := range strings.Split(string(text), "\n") {
		line, at := strings.TrimSpace(line), Position{File: file, Line: i + 1}
		if line == "" || line[0] == '#' {
			continue
		}
		name, hash, ok := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, at.errorf("this line is not NAME:HASH; remove it, and add users with: %s", htpasswd("-B", file, "NAME"))
		}
		if undecoded(name) {
			return nil, at.errorf(notUTF8)
		}
		if err := checkVisible(name); err != nil {
			return nil, at.errorf("%v", err)
		}
		if first, ok := lines[name]; ok {
			return nil, at.errorf("user %q is already on line %d; remove one line, or set the password anew with: %s && %s",
				name, first, htpasswd("-D", file, name), htpasswd("-B", file, name))
		}
		if end := strings.IndexAny(hash, ":#"); end >= 0 { // a comment follows
			hash = hash[:end]
		}
		hash = strings.TrimSpace(hash)
		if problem := hashProblem(hash); problem != "" {
			return nil, at.errorf("the password of %q %s; set it again with: %s", name, problem, htpasswd("-B", file, name))
		}
		users[name], lines[name] = User{Hash: hash}, at.Line
	}
	return users, nil
}

func hashProblem(hash string) string {
	match := bcryptHash.FindStringSubmatch(hash)
	if match == nil {
		return "is not a whole bcrypt hash ($2a$, $2b$ or $2y$)"
	}
	if cost, _ := strconv.Atoi(match[1]); cost > maxBcryptCost {
		return "has a bcrypt cost above the limit of " + strconv.Itoa(maxBcryptCost)
	}
	return ""
}

// htpasswd returns a command line that is safe to paste into a shell.
func htpasswd(args ...string) string { return "htpasswd " + shellescape.QuoteCommand(args) }
