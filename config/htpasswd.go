package config

import (
	"regexp"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// maxBcryptCost is the most that htpasswd writes. One check then takes about ten seconds.
const maxBcryptCost = 17

var bcryptHash = regexp.MustCompile(`^\$2[aby]\$(0[4-9]|[1-3]\d)\$[./A-Za-z0-9]{53}$`)

// parseHtpasswd reads lines of NAME:HASH. Its errors never repeat what may be a password or a hash.
//
// A hash must be bcrypt, which covers only a password's first 72 bytes. Blank lines, comments and a third field are
// ignored, and a repeated user is an error.
func parseHtpasswd(file string, text []byte) (map[string]User, error) {
	if err := checkText(file, text); err != nil {
		return nil, err
	}
	users := map[string]User{}
	lines := map[string]int{}
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		at := Position{File: file, Line: i + 1}
		if line == "" || line[0] == '#' {
			continue
		}
		name, hash, ok := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		if !ok || name == "" {
			return nil, at.errorf("this line is not NAME:HASH; remove it, and add users with: %s", htpasswd("-B", file, "NAME"))
		}
		if hasInvalidUTF8(name) {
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
		users[name] = User{Hash: hash}
		lines[name] = at.Line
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
