package config

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/naming"
)

func (l *loader) source(v value) error {
	source := DefaultSource(l.cfg, v.position())
	var err error
	if v.node.Kind == yaml.ScalarNode {
		err = scalar(&source.Path, l.sourcePath)(v)
	} else {
		err = l.sourceKeys(&source, v)
	}
	l.cfg.Sources = append(l.cfg.Sources, source)
	return err
}

func (l *loader) sourceKeys(s *Source, v value) error {
	var where value
	err := fields{
		"path":        keep(&where),
		"root":        scalar(&s.Root, l.sourcePath),
		"git":         scalar(&s.Git, l.gitURL),
		"ref":         scalar(&s.Ref, word),
		"exec":        l.command(&s.Exec, "[helmfile, template]"),
		"vars":        s.variables,
		"skip":        scalars((*[]string)(&s.Skip), ParseSkip),
		"kubeVersion": scalar(&s.Template.KubeVersion, ParseKubeVersion),
		"images":      scalar(&s.Template.Images, oneOf(ImagesNeeded, ImagesAll, ImagesNone)),
		"skipImages":  scalars(&s.Template.skipImages, parseImageGlob),
		"extraImages": l.extraImagesByName(&s.Template.ExtraImagesByName),
	}.decode(v)
	hasPath := where.node != nil
	switch {
	case err != nil:
		return err
	case s.Template.Images == ImagesNone && len(s.Template.ExtraImagesByName) > 0:
		return v.errorf("%v", errNoRender)
	case s.Exec != nil && (hasPath || s.Git != "" || s.Root != "" || s.Ref != ""):
		return v.errorf("exec reads what a command prints, and takes no path, root, git or ref; move those to an entry of their own")
	case s.Exec != nil:
		return checkProgram(v, s.Exec)
	case s.Git != "" && s.Root != "":
		return v.errorf("the root of a git entry is the top of its repository; remove root, and name the folder in path")
	case s.Git != "" && hasPath:
		return scalar(&s.Path, parseGitPath)(where)
	case s.Git != "":
		s.Path = "."
		return nil
	case s.Ref != "":
		return v.errorf("ref belongs to git, and a folder is read as it is; add git with the repository's URL, or remove ref")
	case !hasPath:
		return v.errorf("an entry needs path, git or exec; write it like ./gitops, {git: https://git.corp/site.git} or {exec: [helmfile, template]}")
	}
	if err := scalar(&s.Path, l.sourcePath)(where); err != nil {
		return err
	}
	if inside, err := filepath.Rel(cmp.Or(s.Root, s.Path), s.Path); err != nil || !filepath.IsLocal(inside) {
		return where.errorf("%s is outside root, %s; both start from the config's folder, so write them like {root: ./gitops, path: ./gitops/prod}", s.Path, s.Root)
	}
	return nil
}

// checkProgram catches a whole command in one item. A program with a space in its name can be given by its path.
func checkProgram(v value, command []string) error {
	switch program := command[0]; {
	case program == "":
		return v.errorf("exec begins with an empty item; name the program there, like [helmfile, template]")
	case strings.Contains(program, " ") && !filepath.IsAbs(program):
		return v.errorf("no shell splits the command; put a comma before each argument, like [helmfile, template]")
	}
	return nil
}

// scpLike matches Git's short form of an SSH URL, user@host:path.
var scpLike = regexp.MustCompile(`^[\w.-]+@([\w.-]+):[^@]+$`)

func looksLikeURL(s string) bool { return strings.Contains(s, "://") || scpLike.MatchString(s) }

func (l *loader) sourcePath(s string) (string, error) {
	return l.pathNotURL(s, "expected a folder or a file, not a URL; write a Git repository like {git: URL, path: clusters/prod}")
}

// gitURL returns a repository's URL without its login, which it keeps for the host.
func (l *loader) gitURL(s string) (string, error) {
	if match := scpLike.FindStringSubmatch(s); match != nil {
		l.listHost(naming.Host(match[1]))
		return s, nil
	}
	u, err := url.Parse(s)
	if err != nil || u.Hostname() == "" {
		return "", errors.New("expected a URL like https://git.corp/site.git or git@git.corp:site.git; a folder on this machine goes in path, with no git")
	}
	if u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "//") {
		return "", errors.New(`it takes no "?", "#" or "//" after the host; give the branch in ref, and the folder in path`)
	}
	_, hasPassword := u.User.Password()
	switch u.Scheme {
	case "http", "https":
		l.keepLogin(naming.URLHost(u), u.User)
		u.User = nil
	case "ssh", "git":
		if hasPassword {
			return "", errors.New("only an https:// URL takes a password; use that, or remove the password")
		}
	default:
		return "", errors.New("the scheme is not one of Git's; begin the URL with https://, http://, ssh:// or git://")
	}
	l.listHost(naming.URLHost(u))
	return u.String(), nil
}

// parseGitPath takes a leading "/" for the top of the repository, as Flux does.
func parseGitPath(s string) (string, error) {
	clean := path.Clean(strings.TrimLeft(s, "/"))
	switch {
	case s == "":
		return "", errNoText
	case looksLikeURL(s) || strings.Contains(s, `\`):
		return "", errors.New(`beside git it is a folder or a file in that repository; write it with "/", like clusters/prod`)
	case !fs.ValidPath(clean):
		return "", errors.New(`it leads out of the repository; write it from the repository's top, like clusters/prod`)
	}
	return clean, nil
}

// variables repeats neither a value nor a name, which may be a part of a value that lacks its quotes.
func (s *Source) variables(v value) error {
	if v.node.Kind == yaml.MappingNode {
		if _, err := v.entries(map[*yaml.Node]bool{}); err != nil {
			return v.errorf("a name comes twice, or << has no mapping; keep one of each, and put a value that has a comma in quotes")
		}
	}
	return mapping(s.variable)(v)
}

func (s *Source) variable(e entry) error {
	name := e.key.node.Value
	at := e.key.position()
	switch {
	case name == "" || strings.ContainsAny(name, "=:$ "):
		return at.errorf("vars: expected a name alone before the colon; write it like DOMAIN: corp.example")
	case e.value.null():
		return at.errorf(`vars: a variable has no value; give one, in quotes if it has a comma, or "" for an empty one`)
	case e.value.node.Kind != yaml.ScalarNode || e.value.tagged():
		return at.errorf(`vars: expected one value for each name; put it in quotes if it has brackets or begins with "!"`)
	}
	if s.Vars == nil {
		s.Vars = map[string]string{}
	}
	s.Vars[name] = e.value.node.Value
	return nil
}
