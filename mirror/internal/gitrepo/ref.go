package gitrepo

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"github.com/atoll/atoll/config/problem"
)

const (
	head      = "HEAD"
	headsPath = "refs/heads/"
	tagsPath  = "refs/tags/"
)

// commitName is a hash, or as much of one as Git shows at least.
var commitName = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)

// Ref chooses a commit. As for Flux, the first field that is set counts, and Branch also says
// where Commit is sought first. With none, it is the tip of the default branch.
type Ref struct {
	Commit string
	// Name is a ref as git fetch reads it, or else a commit, or else a range of versions.
	Name   string
	Semver string
	Tag    string
	Branch string
}

// String is the same for refs that choose alike.
func (r Ref) String() string {
	switch {
	case r.Commit != "":
		return "commit " + strings.ToLower(r.Commit)
	case r.Name != "":
		return r.Name
	case r.Semver != "":
		return "version " + r.Semver
	case r.Tag != "":
		return "tag " + r.Tag
	case r.Branch != "":
		return "branch " + r.Branch
	}
	return head
}

// fixed reports whether the ref can never choose another commit than it once did.
func (r Ref) fixed() bool {
	return r.Commit != "" || plumbing.IsHash(r.Name)
}

// resolve returns the hash of a commit or an annotated tag, which may be abbreviated.
func (r Ref) resolve(list *packp.AdvRefs) (string, error) {
	switch {
	case r.Commit != "" && !commitName.MatchString(r.Commit):
		return "", problem.New("", "it is not a commit's hash").Fix("write 7 to 40 hexadecimal digits")
	case r.Commit != "":
		return strings.ToLower(r.Commit), nil
	case r.Name != "":
		return resolveName(list, r.Name)
	case r.Semver != "":
		return newestTag(list, r.Semver, fluxVersion)
	case r.Tag != "":
		return firstListed(list, tagsPath+r.Tag)
	case r.Branch != "":
		return firstListed(list, headsPath+r.Branch)
	}
	return firstListed(list, head)
}

func resolveName(list *packp.AdvRefs, name string) (string, error) {
	if plumbing.IsHash(name) {
		return strings.ToLower(name), nil
	}
	// The order is that of https://git-scm.com/docs/gitrevisions.
	hash, err := firstListed(list, name, "refs/"+name, tagsPath+name, headsPath+name)
	switch {
	case err == nil:
		return hash, nil
	case commitName.MatchString(name):
		return strings.ToLower(name), nil
	case isRange(name):
		return newestTag(list, name, semver.NewVersion)
	}
	return "", err
}

// isRange is false for a plain version, as for Argo CD: a tag v1 that is missing is not v1.9.0.
func isRange(name string) bool {
	_, notVersion := semver.NewVersion(name)
	_, notRange := semver.NewConstraint(name)
	return notVersion != nil && notRange == nil
}

func firstListed(list *packp.AdvRefs, names ...string) (string, error) {
	for _, name := range names {
		if name == head && list.Head != nil {
			return list.Head.String(), nil
		}
		if hash, ok := list.References[name]; ok {
			return hash.String(), nil
		}
	}
	return "", problem.New(problem.Absent, "the repository has no such branch or tag").Fix("check the name with git ls-remote")
}

// fluxVersion takes only a tag with all three numbers.
func fluxVersion(tag string) (*semver.Version, error) {
	return semver.StrictNewVersion(strings.TrimPrefix(tag, "v"))
}

func newestTag(list *packp.AdvRefs, within string, parse func(string) (*semver.Version, error)) (string, error) {
	constraint, err := semver.NewConstraint(within)
	if err != nil {
		return "", problem.New("", "it is not a range of versions").Fix("write one like 1.x or >=1.2.0")
	}
	matching := map[string]*semver.Version{}
	for name := range list.References {
		tag, isTag := strings.CutPrefix(name, tagsPath)
		version, err := parse(tag)
		if isTag && err == nil && constraint.Check(version) {
			matching[name] = version
		}
	}
	if len(matching) == 0 {
		return "", problem.New(problem.Absent, "no tag of the repository is in that range").Fix("check the tags with git ls-remote")
	}
	newest := slices.MaxFunc(slices.Collect(maps.Keys(matching)), func(a, b string) int {
		return cmp.Or(matching[a].Compare(matching[b]), strings.Compare(a, b))
	})
	return list.References[newest].String(), nil
}
