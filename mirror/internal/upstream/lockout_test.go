package upstream

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/atoll/atoll/mirror/internal/upstream/credentials"
)

func TestAWrongLoginIsTriedAgainAfterAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var guard lockoutGuard
		key := verdictKey{login: credentials.Login{Username: "robot"}}
		refuse := func() error { return failure{status: http.StatusUnauthorized} }
		accept := func() error { return nil }
		_ = guard.send(t.Context(), key, refuse, refuse)

		time.Sleep(time.Minute - time.Second)
		if err := guard.send(t.Context(), key, accept, accept); !unauthorized(err) {
			t.Errorf("within the minute, got %v, want the refusal", err)
		}
		time.Sleep(time.Second)
		if err := guard.send(t.Context(), key, accept, accept); err != nil {
			t.Errorf("after the minute, got %v", err)
		}
	})
}
