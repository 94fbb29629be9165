package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// ModuleDir returns the folder with the source of a pinned tool's module, such as for its CRDs.
func ModuleDir(t testing.TB, name string) string {
	t.Helper()
	return ModuleDirOf(t, name, tools[name].pkg)
}

// ModuleDirOf is [ModuleDir] for any package that the tool imports.
func ModuleDirOf(t testing.TB, name, pkg string) string {
	t.Helper()
	pinned := tools[name]
	cmd := exec.Command("go", "-C", filepath.Join(Root(), pinned.module), "list", "-find", "-f", "{{.Module.Dir}}", pkg)
	cmd.Env = append(os.Environ(), pinned.env...)
	cmd.Stderr = t.Output()
	dir, err := cmd.Output()
	if err != nil {
		t.Fatalf("finding the source of %s: %v", name, err)
	}
	return strings.TrimSpace(string(dir))
}
