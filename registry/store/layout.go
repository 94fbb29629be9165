package store

import (
	"crypto/sha256"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
)

// Distribution's layout, for the paths that its API does not reach. It is described in
// https://github.com/distribution/distribution/blob/v3.1.3/registry/storage/paths.go.
// Every digest and tag is validated before it gets here, so the busiest paths are not cleaned.
const (
	blobsPath = "/docker/registry/v2/blobs"
	reposPath = "/docker/registry/v2/repositories"
)

func blobPath(d digest.Digest) string {
	return blobsPath + "/" + d.Algorithm().String() + "/" + d.Encoded()[:2] + "/" + d.Encoded() + "/data"
}

func layersPath(repo string) string    { return path.Join(reposPath, repo, "_layers") }
func revisionsPath(repo string) string { return path.Join(reposPath, repo, "_manifests/revisions") }
func tagsPath(repo string) string      { return path.Join(reposPath, repo, "_manifests/tags") }
func uploadsPath(repo string) string   { return path.Join(reposPath, repo, "_uploads") }

func currentPath(repo, tag string) string { return tagsPath(repo) + "/" + tag + "/current/link" }

func tagIndexPath(repo, tag string) string { return path.Join(tagsPath(repo), tag, "index") }

// linkPath is the file that names d in a folder of layers or revisions.
func linkPath(folder string, d digest.Digest) string {
	return folder + "/" + d.Algorithm().String() + "/" + d.Encoded() + "/link"
}

// Atoll's own files.
const (
	formatPath  = "/atoll/format.json"
	lockPath    = "/atoll/lock"
	tempPath    = "/atoll/tmp"
	partialPath = "/atoll/partial"
	cachePath   = "/atoll/cache"
	damagedPath = "/atoll/damaged"
	recordsPath = "/atoll/records"
	importsPath = "/atoll/imports"
	auditPath   = "/atoll/audit"
	statesPath  = "/atoll/state"

	damageRecordsPath = statesPath + "/damage"

	// These are for S3. The identity is in the data folder, and the others in the bucket.
	identityPath  = "/atoll/identity"
	heartbeatPath = "/atoll/writer.json"
	keysPath      = "/atoll/keys"
)

func recordsOf(repo string) string { return path.Join(recordsPath, repo, "_manifests") }

func recordPath(ref Ref) string { return recordsOf(ref.Repo) + "/" + fileName(ref.Digest) + ".json" }

// historyPath is in the tag's own folder, so that it goes when the tag does.
func historyPath(repo, tag string) string { return path.Join(tagsPath(repo), tag, "history.json") }

func fileName(d digest.Digest) string { return d.Algorithm().String() + "-" + d.Encoded() }

func statePath(name string) string { return path.Join(statesPath, name+".json") }

func damageRecordPath(d digest.Digest) string {
	return path.Join(damageRecordsPath, fileName(d)+".json")
}

// digestOfFile returns the digest that a record's file is named for, or "".
func digestOfFile(name string) digest.Digest {
	d := digest.Digest(strings.Replace(strings.TrimSuffix(name, ".json"), "-", ":", 1))
	if ValidateDigest(d) != nil {
		return ""
	}
	return d
}

// ValidateDigest is [digest.Digest.Validate], which takes a regular expression to a digest that any read checks several times.
func ValidateDigest(d digest.Digest) error {
	encoded, isSHA256 := strings.CutPrefix(string(d), "sha256:")
	if isSHA256 && len(encoded) == 2*sha256.Size && strings.TrimLeft(encoded, "0123456789abcdef") == "" {
		return nil
	}
	return d.Validate()
}
