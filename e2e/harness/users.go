package harness

import (
	"encoding/base64"
	"fmt"

	"golang.org/x/crypto/bcrypt"
)

// Password returns the password that [Atoll.WriteUsers] gives a user.
func Password(user string) string { return user + ":pässword" }

// Basic returns the header by which a user logs in, for [Atoll.Do].
func Basic(user string) string { return BasicWith(user, Password(user)) }

// BasicWith is [Basic] for any password.
func BasicWith(user, password string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// WriteUsers replaces the htpasswd file "users", beside the config. Every hash is new.
func (a *Atoll) WriteUsers(users ...string) *Atoll {
	a.t.Helper()
	var text []byte
	for _, user := range users {
		hash, err := bcrypt.GenerateFromPassword([]byte(Password(user)), bcrypt.MinCost)
		if err != nil {
			a.t.Fatal(err)
		}
		text = fmt.Appendf(text, "%s:%s\n", user, hash)
	}
	a.Write("users", text)
	return a
}
