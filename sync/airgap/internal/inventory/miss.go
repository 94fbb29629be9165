package inventory

import (
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

// MaxMisses bounds the misses that are remembered, and those in one file.
const MaxMisses = 1000

// Kind says what a client asked for.
type Kind string

// The kinds of miss.
const (
	Manifest Kind = "manifest" // an image or a chart: REPO:TAG or REPO@DIGEST
	Tags     Kind = "tags"     // the tags of REPO, as Helm asks for them to choose a version
	Index    Kind = "index"    // the index.yaml of a folder
	File     Kind = "file"     // a plain file: HOST/PATH, with its escapes
)

// Miss is something that a client asked for and did not get, by its name at Atoll.
type Miss struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// ManifestMiss returns the miss for a tag or a digest.
func ManifestMiss(repo, reference string) Miss {
	if naming.IsDigest(reference) {
		return Miss{Manifest, repo + "@" + reference}
	}
	return Miss{Manifest, repo + ":" + reference}
}

// FileMiss returns the miss for a plain file.
func FileMiss(name naming.File) Miss { return Miss{File, name.Served()[1:]} }

// File returns the plain file that w is for, if it is for one.
func (w Miss) File() (naming.File, bool) {
	name, err := naming.ParseFile("https://" + w.Name)
	return name, err == nil && FileMiss(name) == w
}

func (w Miss) String() string { return string(w.Kind) + " " + w.Name }

// Split returns the repository or folder, and the tag or the digest if there is one.
func (w Miss) Split() (repo, tag string, d digest.Digest) {
	if repo, text, ok := strings.Cut(w.Name, "@"); ok {
		return repo, "", digest.Digest(text)
	}
	repo, tag, _ = strings.Cut(w.Name, ":")
	return repo, tag, ""
}

// Valid reports whether a client could have asked for w.
func (w Miss) Valid() bool {
	if w.Kind == File {
		_, ok := w.File()
		return ok
	}
	repo, tag, d := w.Split()
	if !naming.Valid(repo) || naming.Reserved(repo) {
		return false
	}
	if w.Kind == Manifest {
		return naming.ValidTag(tag) || d.Validate() == nil
	}
	return repo == w.Name && (w.Kind == Tags || w.Kind == Index)
}
