package store_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

func TestRootDoesNotWriteInAnotherUsersFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "atoll"), 0o777))
	_ = os.Chown(filepath.Join(dir, "atoll"), 1000, -1) // only root can, and needs to
	s := storetest.OpenFolder(t, dir)
	if err := store.CheckOwner(dir, 0); err == nil || !strings.Contains(err.Error(), "run this as that user") {
		t.Errorf("root gets %v", err)
	}
	must(t, store.CheckOwner(dir, 1001), store.CheckOwner(storetest.OpenFolder(t, t.TempDir()).Dir, os.Geteuid()))
	if begun := len(s.FilesUnder("/atoll/audit")) > 0; begun == (os.Geteuid() == 0) {
		t.Errorf("user %d has begun the audit log: %v", os.Geteuid(), begun)
	}
}
