package config

import "cmp"

// Auth says who may do what.
type Auth struct {
	// AnonymousPull lets clients read without logging in.
	AnonymousPull bool

	Users map[string]User // by name
}

// User is a line of the htpasswd file, with the rights that the config gives it.
// Every user may pull.
type User struct {
	Hash  string // bcrypt
	Push  bool
	Admin bool
}

func (l *loader) auth(v value) error {
	var (
		file            string
		users           map[string]User
		anonymous       = "pull"
		pushers, admins value
	)
	err := fields{
		"htpasswd": l.content(func(path string, text []byte) (err error) {
			file = path
			users, err = parseHtpasswd(path, text)
			return err
		}),
		"anonymous": scalar(&anonymous, oneOf("pull", "none")),
		"push":      keep(&pushers),
		"admin":     keep(&admins),
	}.decode(v)
	if err != nil {
		return err
	}
	if file == "" {
		return v.errorf("htpasswd is missing; name a file of users, made with: htpasswd -cB users NAME")
	}
	l.cfg.Auth = &Auth{AnonymousPull: anonymous == "pull", Users: users}
	if pushers.node == nil {
		for name, user := range users {
			users[name] = User{Hash: user.Hash, Push: true}
		}
	}
	return cmp.Or(grant(users, pushers, file, false), grant(users, admins, file, true))
}

// grant lets the users in a list push, and makes them admins if admin is set.
func grant(users map[string]User, names value, file string, admin bool) error {
	if names.node == nil {
		return nil
	}
	return list(func(v value) error {
		var name string
		if err := scalar(&name, word)(v); err != nil {
			return err
		}
		user, ok := users[name]
		if !ok {
			// No other name is suggested, since status shows this to anyone who may pull.
			return v.errorf("%s has no user %q; remove the name here, or add it with: %s", file, name, htpasswd("-B", file, name))
		}
		users[name] = User{Hash: user.Hash, Push: true, Admin: admin}
		return nil
	})(names)
}
