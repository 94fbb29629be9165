package transparent

import (
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/version"
	"github.com/atoll/atoll/config"
)

// process tells this one's requests from those of another Atoll, which may well be a client.
var process = "(" + rand.Text()[:10] + ")"

// errLoop keeps a sync from taking the store for its upstream, and so never seeing a new version.
var errLoop = errors.New("this Atoll's request to an upstream came back to it; start it with no HTTPS_PROXY or DNS that leads to itself")

// UserAgent returns that of Atoll's requests to upstreams.
func UserAgent(cfg *config.Config) string {
	agent := "atoll/" + version.String()
	if cfg.Transparent.On() {
		agent += " " + process
	}
	return agent
}

func fromThisProcess(r *http.Request) bool { return strings.Contains(r.UserAgent(), process) }

// PushAgent returns the User-Agent of this process's pushes.
func PushAgent() string { return "atoll/" + version.String() + " push " + process }

// RefuseOwnPush keeps a push from filling the store that it reads, which would double that each time.
// An address does not tell, since Atoll may have names that its config does not list.
func RefuseOwnPush(next http.Handler) http.Handler {
	own := PushAgent()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.UserAgent() != own {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusConflict)
		_, _ = io.WriteString(w, `{"errors":[{"code":"DENIED","message":"this is the Atoll that is pushing, so name another registry"}]}`)
	})
}
