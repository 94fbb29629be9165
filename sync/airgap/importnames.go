package airgap

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

var errNameUnused = errors.New("it was not used, since the file names all that it holds")

var errNoRepository = errors.New("it names no repository for a signature or referrer, nor for its image; " +
	"give one with atoll import --name REPOSITORY")

// archiveItems names what another tool's archive lists. What cannot be named is left out
// with a warning about file, unless that is all of it.
func (j *importJob) archiveItems(file string, listing *bundle.Listing) ([]*importItem, error) {
	n, err := newNamer(j.archives.Config().Names(), j.opts.Name)
	if err != nil {
		return nil, err
	}
	if err := n.nameAll(listing); err != nil {
		return nil, err
	}
	if len(n.items) == 0 {
		return nil, n.leftOut[0].reason
	}
	for _, left := range n.leftOut {
		j.Warn(file, fmt.Errorf("%s is not imported: %w", left.digest, left.reason))
	}
	for _, warning := range slices.Concat(listing.Warnings, n.warnings) {
		j.Warn(file, warning)
	}
	if j.opts.Name != "" && !n.givenUsed {
		j.Warn("--name", errNameUnused)
	} else if n.given.tag != "" && n.byTag[n.given] == nil {
		j.Warn("--name", errors.New("its tag was not used, since all that the file does not name is a signature or another referrer"))
	}
	return n.items, nil
}

// namer gathers an archive's names into items.
type namer struct {
	resolver naming.Resolver

	// given is --name.
	given     repoTag
	givenUsed bool

	items    []*importItem
	leftOut  []leftOut
	warnings []error

	byRef map[store.Ref]*importItem
	byTag map[repoTag]*importItem
	repos map[digest.Digest][]string
}

// repoTag is a repository at Atoll, with a tag or without.
type repoTag struct{ repo, tag string }

func (p repoTag) String() string { return p.repo + ":" + p.tag }

type leftOut struct {
	digest digest.Digest
	reason error
}

func newNamer(resolver naming.Resolver, given string) (*namer, error) {
	n := &namer{
		resolver: resolver,
		byRef:    map[store.Ref]*importItem{},
		byTag:    map[repoTag]*importItem{},
		repos:    map[digest.Digest][]string{},
	}
	if given == "" {
		return n, nil
	}
	repo, tag, err := resolver.Saved(naming.Tag(given))
	if err != nil {
		return nil, problem.New(problem.Misuse, "--name: %v", err)
	}
	n.given = repoTag{repo, tag}
	return n, nil
}

// nameAll names the images first, since signatures and other referrers go where those go.
func (n *namer) nameAll(listing *bundle.Listing) error {
	var attached []bundle.Listed
	for _, l := range listing.Manifests {
		var err error
		switch {
		case l.Reference != "":
			err = n.nameByReference(l)
		case naming.AttachmentTag(l.Tag), l.Tag == "" && len(listing.Owners(l.Digest)) > 0:
			attached = append(attached, l)
		default:
			err = n.nameAsGiven(l, nameless(l))
		}
		if err != nil {
			return err
		}
	}
	for _, l := range attached {
		n.attach(l, listing.Owners(l.Digest))
	}
	return nil
}

func (n *namer) nameByReference(l bundle.Listed) error {
	repo, _, err := n.resolver.Saved(l.Reference)
	if err != nil {
		return n.nameAsGiven(l, fmt.Errorf("%w, or give another name with atoll import --name REPOSITORY:TAG", err))
	}
	image, err := naming.ParseImage(l.Reference)
	if err != nil {
		return err
	}
	if l.Tag == "" && image.Digest != "" && image.Digest != l.Digest {
		n.warnf("it calls an image %s, but holds it as %s, so it cannot be pulled by that name; save it with all its platforms, with ctr or skopeo", image, l.Digest)
	}
	n.add(repoTag{repo, cmp.Or(l.Tag, image.Tag)}, l.Digest)
	return nil
}

// nameAsGiven puts a manifest under --name. Without that, it is left out for reason.
func (n *namer) nameAsGiven(l bundle.Listed, reason error) error {
	if n.given.repo == "" {
		n.leftOut = append(n.leftOut, leftOut{l.Digest, reason})
		return nil
	}
	n.givenUsed = true
	at := repoTag{n.given.repo, cmp.Or(n.given.tag, l.Tag)}
	if naming.AttachmentTag(l.Tag) {
		at.tag = l.Tag
	}
	if other := n.byTag[at]; other != nil && other.Digest != l.Digest && at == n.given {
		return fmt.Errorf("two of its images would be %s; save each under a name of its own, or give --name no tag", at)
	}
	if at.tag != "" && !naming.ValidTag(at.tag) {
		n.leftOut = append(n.leftOut, leftOut{l.Digest, fmt.Errorf("%.140q is not a tag that OCI allows; give one with --name REPOSITORY:TAG", at.tag)})
		return nil
	}
	n.add(at, l.Digest)
	return nil
}

// attach puts a signature or another referrer in the repositories of all that it belongs to.
func (n *namer) attach(l bundle.Listed, owners []digest.Digest) {
	var repos []string
	for _, owner := range owners {
		repos = append(repos, n.repos[owner]...)
	}
	if len(repos) == 0 && n.given.repo != "" {
		n.givenUsed = true
		repos = []string{n.given.repo}
	}
	if len(repos) == 0 {
		n.leftOut = append(n.leftOut, leftOut{l.Digest, errNoRepository})
	}
	for _, repo := range repos {
		n.add(repoTag{repo, l.Tag}, l.Digest)
	}
}

func nameless(l bundle.Listed) error {
	if l.Tag != "" {
		return fmt.Errorf("it gives an image only the tag %.128q; say where that belongs with atoll import --name REPOSITORY", l.Tag)
	}
	return errors.New("it gives an image no name; give one with atoll import --name REPOSITORY:TAG")
}

// add gives a tag to the last manifest that has it, as docker load and ctr import do.
func (n *namer) add(at repoTag, d digest.Digest) {
	ref := store.Ref{Repo: at.repo, Digest: d}
	it := n.byRef[ref]
	if it == nil {
		it = &importItem{Manifest: bundle.Manifest{Repo: at.repo, Digest: d, Root: true}}
		n.byRef[ref] = it
		n.items = append(n.items, it)
		n.repos[d] = append(n.repos[d], at.repo)
	}
	earlier := n.byTag[at]
	if at.tag == "" || earlier == it {
		return
	}
	if earlier != nil {
		earlier.Tags = slices.DeleteFunc(earlier.Tags, func(tag bundle.Tag) bool { return tag.Name == at.tag })
		n.warnf("it lists %s twice, so the later, %s, gets that tag and %s does not", at, d, earlier.Digest)
	}
	n.byTag[at] = it
	it.Tags = append(it.Tags, bundle.Tag{Name: at.tag})
}

func (n *namer) warnf(format string, args ...any) {
	n.warnings = append(n.warnings, fmt.Errorf(format, args...))
}
