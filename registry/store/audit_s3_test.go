//go:build cluster

package store_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// theAuditLogWorksOnS3 runs in TestOnS3, which has started the bucket.
func theAuditLogWorksOnS3(t *testing.T) {
	ctx, place := t.Context(), storetest.NewPlace(t)
	writer, door := openBehind(t, place)
	replica, replicasDoor := openBehind(t, storetest.AsReplica(t, place))
	commit(t, writer, imported(writer, "a", nil))
	want := []string{"import app:latest >a"}
	expectEqual(t, "the replica's log with a pending line", story(t, replica), want)

	for _, refused := range []string{auditHead, storetest.TagPath("app", "latest")} {
		door.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodPut || !strings.HasSuffix(r.URL.Path, refused) {
				return false
			}
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return true
		})
		if _, err := writer.Commit(ctx, imported(writer, "b", nil)); !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("with %s refused, a commit gives %v", refused, err)
		}
		expectEqual(t, "the tag", latest(t, writer), digestOf("a"))
		expectEqual(t, "the replica's log with "+refused+" refused", story(t, replica), want)
	}

	var puts atomic.Int64
	door.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/atoll/audit/") {
			puts.Add(1)
		}
		return false
	})
	repos := make([]string, 80) // whose lines are more than a segment holds
	for i := range repos {
		repos[i] = fmt.Sprintf("many/%0250d", i)
	}
	m := writer.Stage(storetest.Image("a"))
	must(t, parallel.Map(40, repos, func(repo string) error {
		_, err := writer.Commit(ctx, store.Publication{Repo: repo, Manifest: m, Origin: store.Imported, Tags: []store.Tag{{Name: "1"}}})
		return err
	})...)
	must(t, writer.Untag(ctx, "app", "latest"))
	t.Logf("%d lines took %d PUTs", len(repos)+1, puts.Load())
	if puts.Load() >= int64(len(repos)) {
		t.Error("no lines shared a PUT")
	}
	lines := story(t, replica)
	expectEqual(t, "the count of lines", len(lines), len(repos)+2)
	expectEqual(t, "the writer's log", story(t, writer), lines)
	if files := writer.FilesUnder("/atoll/audit"); len(files) < 2 || replicasDoor.Writes.Load() > 0 {
		t.Errorf("the log is in %v, and the replica wrote %d times", files, replicasDoor.Writes.Load())
	}

	door.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, storetest.TagPath("app", "latest")) {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	_, err := writer.Commit(ctx, imported(writer, "b", nil))
	page, readErr := writer.Audit.Read(ctx, audit.Query{})
	must(t, readErr)
	if last := page.Lines[len(page.Lines)-1]; err == nil || !last.Unconfirmed || last.New != digestOf("b") {
		t.Errorf("a write with no answer gave %v, and the line %+v", err, last)
	}
}
