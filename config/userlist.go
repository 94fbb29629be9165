package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// anonymous is a rule's word for whoever has not logged in.
const anonymous = "anonymous"

// IsWorkload reports whether user is NAME:SUBJECT, of an entry of auth.oidc. No name in an htpasswd file has a colon.
func IsWorkload(user string) bool { return strings.Contains(user, ":") }

// UserList is the users who have a right.
type UserList struct {
	// Anonymous means that the right needs no login.
	Anonymous bool

	names []string
	globs []*regexp.Regexp
}

// Has reports whether the list names user. It names nobody as "".
func (l UserList) Has(user string) bool {
	matches := func(glob *regexp.Regexp) bool { return glob.MatchString(user) }
	return user != "" && (slices.Contains(l.names, user) || slices.ContainsFunc(l.globs, matches))
}

// add takes a name, in which * is any text. Only a name that begins with an issuer's stands for workloads,
// since a public issuer gives tokens to everybody.
func (l *UserList) add(name string) error {
	if err := checkVisible(name); err != nil {
		return err
	}
	issuer, _, workload := strings.Cut(name, ":")
	anything := "[^:]*"
	switch {
	case workload && strings.Contains(issuer, "*"):
		return fmt.Errorf("%q has a wildcard for the issuer; begin with the name of an entry of auth.oidc, like ci:repo:org/app:*", name)
	case !strings.Contains(name, "*"):
		l.names = append(l.names, name)
		return nil
	case workload:
		anything = ".*"
	}
	l.globs = append(l.globs, regexp.MustCompile("^"+starsToRegexp(name, anything)+"$"))
	return nil
}

// addTo decodes a name in one of a rule's lists.
func (a *Auth) addTo(l *UserList, takesAnonymous bool) decoder {
	return func(v value) error {
		var name string
		if err := scalar(&name, word)(v); err != nil {
			return err
		}
		if err := a.addName(l, name, takesAnonymous); err != nil {
			return v.errorf("%v", err)
		}
		return nil
	}
}

func (a *Auth) addName(l *UserList, name string, takesAnonymous bool) error {
	_, isUser := a.Users[name]
	switch {
	case name == anonymous && isUser:
		return errors.New("anonymous means whoever has not logged in, but the file in auth.htpasswd has a user of that name; rename the user")
	case name == anonymous && !takesAnonymous:
		return errors.New(`a push needs a login; name its users, or write "*" for every user in auth.htpasswd`)
	case name == anonymous:
		l.Anonymous = true
		return nil
	}
	if !a.knows(name) && !slices.Contains(a.Unknown, name) {
		a.Unknown = append(a.Unknown, name)
	}
	return l.add(name)
}

// knows reports whether anyone can log in as name, which may have wildcards.
func (a *Auth) knows(name string) bool {
	if issuer, _, workload := strings.Cut(name, ":"); workload {
		return slices.ContainsFunc(a.OIDC, func(i Issuer) bool { return i.Name == issuer })
	}
	var l UserList
	return l.add(name) == nil && slices.ContainsFunc(slices.Collect(maps.Keys(a.Users)), l.Has)
}
