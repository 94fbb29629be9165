package harness

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
)

// AuditLine is one of the lines that atoll audit --json prints.
type AuditLine struct {
	Action, Repo, Tag, Old, New string
	Actor                       struct{ Kind, User, SudoUser, Address string }
	Bundle                      struct{ Name, Digest, Signer, KeyFile string }
	File                        struct{ URL, Old, New string }
	Unconfirmed                 bool
}

// AuditLog is what atoll audit --json prints.
type AuditLog struct{ Lines []AuditLine }

var tagLink = regexp.MustCompile(`^docker/registry/v2/repositories/(.+)/_manifests/tags/([^/]+)/current/link$`)

// Explains returns an error unless each line begins where the last of its tag has ended, and
// all together give the tags in a data folder that nothing writes to.
func (log AuditLog) Explains(data string) error {
	replayed := map[string]string{}
	for _, line := range log.Lines {
		name := line.Repo + ":" + line.Tag
		if line.Unconfirmed || line.Tag != "" && (line.Old != replayed[name] || line.Old == line.New) {
			return fmt.Errorf("the audit log has %+v where the tag was at %q", line, replayed[name])
		}
		if line.Tag != "" {
			replayed[name] = line.New
		}
	}
	maps.DeleteFunc(replayed, func(_, target string) bool { return target == "" })
	stored, err := tagsIn(os.DirFS(data))
	if err == nil && !maps.Equal(replayed, stored) {
		return fmt.Errorf("the audit log gives the tags %v, and the store has %v", replayed, stored)
	}
	return err
}

func tagsIn(data fs.FS) (map[string]string, error) {
	tags := map[string]string{}
	return tags, fs.WalkDir(data, ".", func(file string, _ fs.DirEntry, err error) error {
		if file == "atoll" || file == "docker/registry/v2/blobs" {
			return fs.SkipDir
		}
		parts := tagLink.FindStringSubmatch(file)
		if parts == nil || err != nil {
			return err
		}
		target, err := fs.ReadFile(data, file)
		tags[parts[1]+":"+parts[2]] = string(target)
		return err
	})
}
