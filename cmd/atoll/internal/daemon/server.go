package daemon

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/listen"
)

// Limits on clients.
const (
	maxHeaderBytes = 64 << 10
	headerTime     = 10 * time.Second
	idleTime       = 2 * time.Minute
)

func newServer(handler http.Handler, log *slog.Logger) *http.Server {
	handler = listen.WatchStreams(listen.JoinWrites(handler), listen.StallTimeout)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// The server would wait for ever for a body that no route reads. Uploads
			// move this deadline on as they go.
			if r.ContentLength != 0 {
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(idleTime))
			}
			handler.ServeHTTP(w, r)
		}),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTime,
		IdleTimeout:       idleTime,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	listen.Prepare(server)
	return server
}
