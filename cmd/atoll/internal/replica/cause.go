package replica

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"

	"github.com/atoll/atoll/registry/audit"
)

// encodeCause returns the value of causeHeader. A user's name may hold what a header cannot.
func encodeCause(ctx context.Context) string {
	text, _ := json.Marshal(audit.CauseOf(ctx)) // it holds only strings
	return base64.StdEncoding.EncodeToString(text)
}

// withCause has the leader put its changes down to whoever asked the replica. Where that has no
// address, or an older replica names nobody, the replica's own stands for it.
func withCause(r *http.Request) *http.Request {
	cause := audit.Cause{Actor: audit.Actor{Kind: audit.Command}}
	if r.URL.Path == askPath {
		cause.Actor.Kind = audit.Client
	}
	if text, err := base64.StdEncoding.DecodeString(r.Header.Get(causeHeader)); err == nil {
		_ = json.Unmarshal(text, &cause)
	}
	if cause.Actor.Address == "" {
		cause.Actor = cause.Actor.From(r.RemoteAddr)
	}
	return r.WithContext(audit.WithCause(r.Context(), cause))
}
