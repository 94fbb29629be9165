package e2e

import (
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

func TestImportsPointDownThePackageList(t *testing.T) {
	t.Parallel()
	const module = "github.com/atoll/atoll/"
	layers := Args("cmd sync mirror registry config e2e")
	layerOf := func(pkg string) int {
		if pkg == module+"e2e/model" { // which calls the packages as the commands do
			return 0
		}
		top, _, _ := strings.Cut(strings.TrimPrefix(pkg, module), "/")
		return slices.Index(layers, top)
	}
	testCode := func(pkg string) bool {
		return strings.HasPrefix(pkg, module+"e2e") || strings.HasPrefix(pkg, module) && strings.HasSuffix(pkg, "test")
	}
	const format = `{{.ImportPath}}|{{join .Imports " "}}|{{join .TestImports " "}} {{join .XTestImports " "}}`
	listed, err := Go("list", "-tags", "cluster", "-f", format, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	Contains(t, string(listed), module+"cmd/atoll|", module+"config|")
	for line := range strings.Lines(string(listed)) {
		columns := strings.Split(line, "|")
		pkg, imports, testImports := columns[0], Args(columns[1]), Args(columns[2])
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in none of %v", pkg, layers)
		}
		for _, imported := range slices.Concat(imports, testImports) {
			if strings.HasPrefix(imported, module) && layerOf(imported) < layerOf(pkg) {
				t.Errorf("%s imports %s, which is above it", pkg, imported)
			}
		}
		if !testCode(pkg) && slices.ContainsFunc(imports, testCode) {
			t.Errorf("%s imports test code", pkg)
		}
	}
}
