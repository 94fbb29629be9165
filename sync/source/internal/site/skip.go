package site

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Skips reports whether the source's skip covers a file or a folder, counted from the root or from the source's path.
func (s *Scope) Skips(file tree.Path) bool {
	if len(s.entry.Skip) == 0 || file.Tree == nil {
		return false
	}
	file = file.Original()
	if file.Dir() == file { // or ".*" would match the root's name, and so cover everything
		return false
	}
	names := []string{file.Name}
	if start := s.entry.Start; start.Tree != nil && file.Within(start) && file != start && start.Name != "." {
		names = append(names, file.Name[len(start.Name)+1:])
	}
	if slices.ContainsFunc(names, s.entry.Skip.Match) {
		return true
	}
	return s.Skips(file.Dir())
}

// Excuses reports whether the source's skip covers a place, and if so counts it.
func (s *Scope) Excuses(at Origin) bool {
	excused := s.covers(at)
	if excused {
		s.note(&s.site.Excused, at, errors.New("it is left out by skip"))
	}
	return excused
}

func (s *Scope) covers(at Origin) bool {
	skip := s.entry.Skip
	return s.Skips(at.Path) || namesObject(skip, at.Object) || at.Template != "" && skip.Match(at.Template)
}

// namesObject goes only by the patterns of the form KIND/NAME, so that "**/lab" takes no object that is called lab.
func namesObject(skip config.Patterns, object string) bool {
	return object != "" && slices.ContainsFunc(skip, func(pattern string) bool {
		return !strings.Contains(pattern, "**") && config.Patterns{pattern}.Match(object)
	})
}

var globSign = regexp.MustCompile(`[][*?{},!\\]`)

// skipPattern returns the narrowest that covers the place, or "" if there is none.
func (o Origin) skipPattern() string {
	for _, name := range []string{o.Object, o.Template, o.Path.Name} {
		// An object's name may be missing, and the user does not see a placeholder as it is matched.
		if name == path.Clean(name) && name != "." && !IsUnknown(name) {
			return globSign.ReplaceAllString(name, "?")
		}
	}
	return ""
}
