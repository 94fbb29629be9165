package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/atoll/atoll/config"
)

const (
	saltAndSum = "c4WoMPo3SXsafkva.HHa6uXQZWr7oboPiC2bT/r7q1BB8I2s0BRqC"
	hash2a     = "$2a$10$" + saltAndSum
	hash2b     = "$2b$04$" + saltAndSum
	hash2y     = "$2y$05$" + saltAndSum
	threeUsers = "ci:" + hash2a + "\nops:" + hash2b + "\ndev:" + hash2y + "\n"
)

// loadAuth loads a config beside an htpasswd file called users. Its error has no folder in it.
func loadAuth(t *testing.T, yaml, users string) (*config.Auth, string) {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "atoll.yaml")
	if err := errors.Join(os.WriteFile(file, []byte(yaml), 0o600), os.WriteFile(filepath.Join(dir, "users"), []byte(users), 0o600)); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(file)
	if err != nil {
		return nil, strings.ReplaceAll(err.Error(), dir+"/", "")
	}
	return cfg.Auth, ""
}

func TestAuthGivesUsersTheirRights(t *testing.T) {
	rights := func(anonymous, ciPush, opsPush, opsAdmin, devPush bool) *config.Auth {
		return &config.Auth{AnonymousPull: anonymous, Users: map[string]config.User{
			"ci": {Hash: hash2a, Push: ciPush}, "ops": {Hash: hash2b, Push: opsPush, Admin: opsAdmin}, "dev": {Hash: hash2y, Push: devPush},
		}}
	}
	for yaml, want := range map[string]*config.Auth{
		"offline: true":                                     nil,
		"auth: {htpasswd: users}":                           rights(true, true, true, false, true),
		"auth: {htpasswd: users, anonymous: none}":          rights(false, true, true, false, true),
		"auth: {htpasswd: users, push: []}":                 rights(true, false, false, false, false),
		"auth:\n  htpasswd: users\n  push:\n":               rights(true, false, false, false, false),
		"auth: {push: ci, admin: [ops], htpasswd: users}":   rights(true, true, true, true, false),
		"auth: {admin: ops, push: [ops], htpasswd: users} ": rights(true, false, true, true, false),
	} {
		got, problem := loadAuth(t, yaml, threeUsers)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(config.UserList{})); diff != "" || problem != "" {
			t.Errorf("%s: %s%s", yaml, problem, diff)
		}
	}
}

func TestAnUntidyHtpasswdFileReadsAsACleanOne(t *testing.T) {
	const yaml = "auth: {htpasswd: users}"
	want, _ := loadAuth(t, yaml, threeUsers)
	for name, users := range map[string]string{
		"byte order mark":   "\uFEFF" + threeUsers,
		"CRLF":              strings.ReplaceAll(threeUsers, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(threeUsers, "\n", "\r"),
		"no last newline":   strings.TrimSpace(threeUsers),
		"blanks":            strings.ReplaceAll(threeUsers, "\n", "\n\n \t\n"),
		"comment lines":     "# staff: all\n" + threeUsers + "  #old:" + hash2a,
		"trailing comments": strings.ReplaceAll(threeUsers, "\n", " # added: May\n"),
		"nginx's comments":  strings.ReplaceAll(threeUsers, "\n", ":a robot\n"),
		"stray spaces":      strings.NewReplacer(":", " :\t", "\n", "\u00a0\n  ").Replace(threeUsers),
	} {
		got, problem := loadAuth(t, yaml, users)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(config.UserList{})); diff != "" || problem != "" {
			t.Errorf("%s: %s%s", name, problem, diff)
		}
	}
}

func TestAuthMistakesNameTheLineAndTheFix(t *testing.T) {
	const (
		plain     = "auth: {htpasswd: users}"
		notBcrypt = `users:2: the password of "ci" is not a whole bcrypt hash ($2a$, $2b$ or $2y$); set it again with: htpasswd -B users ci`
		notALine  = "users:1: this line is not NAME:HASH; remove it, and add users with: htpasswd -B users NAME"
	)
	for _, test := range []struct{ yaml, users, want string }{
		{plain, "\r\nci:$apr1$r31.....$HqJZimcKQFAMYayBlzkrA/", notBcrypt},
		{plain, "\nci:{SHA}VBPuJHI7uixaa6LQGWx4s+5GKNE=", notBcrypt},
		{plain, "\nci:secret", notBcrypt},
		{plain, "\nci:", notBcrypt},
		{plain, "\nci:$2x$10$" + saltAndSum, notBcrypt},
		{plain, "\nci:$2y$03$" + saltAndSum, notBcrypt},
		{plain, "\nci:" + hash2a[:59], notBcrypt},
		{plain, "\nci:" + hash2a + " ops:" + hash2b, notBcrypt},
		{plain, "o'brien; x:$2y$18$" + saltAndSum,
			`users:1: the password of "o'brien; x" has a bcrypt cost above the limit of 17; set it again with: htpasswd -B users 'o'"'"'brien; x'`},
		{plain, "secret", notALine},
		{plain, ":" + hash2a, notALine},
		{plain, threeUsers + "ci:" + hash2b,
			`users:4: user "ci" is already on line 1; remove one line, or set the password anew with: htpasswd -D users ci && htpasswd -B users ci`},
		{"auth:", "", "atoll.yaml:1: auth: htpasswd is missing; name a file of users, made with: htpasswd -cB users NAME"},
		{"auth: {htpasswd: staff}", "", "atoll.yaml:1: htpasswd: staff does not exist; create it or correct the path"},
		{"auth: {htpasswd: users, anonymous: false}", "", `atoll.yaml:1: anonymous: unknown value "false"; use one of pull, none`},
	} {
		if _, got := loadAuth(t, test.yaml, test.users); got != test.want {
			t.Errorf("%s with %q:\n got %s\nwant %s", test.yaml, test.users, got, test.want)
		}
	}
}
