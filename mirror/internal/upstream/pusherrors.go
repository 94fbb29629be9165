package upstream

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// The specification has no codes for these, so registries tell them only in words.
// service_push_test.go has the sources. The spaces keep a repository's name from matching.
var (
	saysNoProject = regexp.MustCompile(`(?i)(^|\s)project (\S+ )?not found`)
	saysQuota     = regexp.MustCompile(`(?i)(^|\s)quota\s|exceed the configured upper limit`)
	saysProxy     = regexp.MustCompile(`(?i)proxy project`)
	saysReadOnly  = regexp.MustCompile(`(?i)read.only mode`)
)

// Withheld reports whether a policy of the registry keeps it from serving what it has, as Harbor's can.
func Withheld(err error) bool { return failureOf(err).status == http.StatusPreconditionFailed }

// explainWrite gives the refusal of a write its remedy. It returns any other error as it is.
func (r *Repository) explainWrite(err error) error {
	f := failureOf(err)
	if explained, ok := r.knownRefusal(f); ok {
		return explained
	}
	switch {
	case errors.Is(err, ErrNotFound) && f.why.code != "BLOB_UPLOAD_UNKNOWN":
		// ECR makes no repository by itself, unless a creation template says so.
		return f.ofWrite().fix("create the repository %[1]s at %[2]s; for ECR, run aws ecr create-repository --repository-name %[1]s", r.path, r.host)
	case errors.Is(err, ErrNotFound):
		return f.ofWrite().withAttempts(attemptsBusy)
	case f.refused() && f.answer != "":
		return f.ofWrite().fix("the push needs a login that may write to %s: %s", r.path, f.remedy)
	}
	return err
}

// explainManifest is explainWrite for a manifest. Each registry refuses to move an immutable
// tag in its own way: Harbor with 412, ECR and Nexus with 400, and Artifactory with 400 or 403.
func (r *Repository) explainManifest(err error, m Upload) error {
	f := failureOf(err)
	_, known := r.knownRefusal(f)
	switch {
	case known || f.status == 0 || f.attempts > 0 || f.status == http.StatusUnauthorized:
	case m.Moves:
		return f.ofWrite().fix("the tag %s has other content there, and may be immutable: delete it at %s, exempt it from that rule, or give the login the right to overwrite", m.Reference, r.host)
	case !f.refused() && f.why.code != "NAME_UNKNOWN":
		f = f.ofWrite()
		f.kind = ErrRejected
		return f.fix("check that %s accepts such a manifest", r.host)
	}
	return r.explainWrite(err)
}

// knownRefusal explains those that are alike for every kind of write.
func (r *Repository) knownRefusal(f failure) (failure, bool) {
	switch text := f.why.text; {
	case f.status == 0:
	case saysNoProject.MatchString(text):
		return f.ofWrite().fix("create the project %s at %s, which Harbor does not do by itself", naming.First(r.path), r.host), true
	case saysQuota.MatchString(text) && f.status != http.StatusTooManyRequests, f.status == http.StatusInsufficientStorage:
		return f.ofWrite().fix("there is no room at %s: raise the quota of %s, or delete what is not needed there", r.host, naming.First(r.path)), true
	case saysProxy.MatchString(text):
		return f.ofWrite().fix("a proxy cache takes no push: name an ordinary project"), true
	case saysReadOnly.MatchString(text), f.status == http.StatusMethodNotAllowed:
		return f.ofWrite().fix("%s may be read-only or a proxy cache: name a registry that takes pushes, or try again after its maintenance", r.host), true
	case f.status == http.StatusRequestEntityTooLarge:
		return f.ofWrite().fix("raise the limit on a request's size at %s or the proxy before it, such as nginx's client_max_body_size", r.host), true
	}
	return f, false
}

// ofWrite drops what the answer would mean for a download, such as that a thing is absent upstream.
func (f failure) ofWrite() failure {
	return failure{problem: f.answer, remedy: f.remedy, status: f.status, why: f.why}
}

// Unreadable returns why the login is refused even a look at the repository, in the words that a push would get.
// It returns nil where the registry may only mean that there is no such repository yet.
func (r *Repository) Unreadable(ctx context.Context) error {
	t, err := r.target(ctx, "tags/list")
	if err != nil {
		return err
	}
	_, _, err = r.lookUp(ctx, t, listRequest("application/json, */*"), maxTagPageSize)
	if f := failureOf(err); f.status != http.StatusUnauthorized || f.challenge.insufficient {
		return nil
	}
	return r.explainWrite(err)
}

// OfDestination returns err with the remedy for a registry that is pushed to.
func OfDestination(err error) error {
	f, ok := errors.AsType[failure](err)
	if !ok {
		return err
	}
	f.remedy = strings.Replace(f.remedy, noNetwork, "check the network, HTTPS_PROXY and NO_PROXY", 1)
	if f.flag != "" {
		f.remedy += ", or give atoll push " + f.flag
	}
	f.flag = ""
	return f
}
