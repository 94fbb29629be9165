package transparent

import (
	"crypto/rand"
	"errors"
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
