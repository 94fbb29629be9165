package config

import "cmp"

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
