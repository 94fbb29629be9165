package release

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

const module = "github.com/atoll/atoll/"

// listed is a package as go list describes it.
type listed struct {
	Dir, ImportPath, Export string
	GoFiles, XTestGoFiles   []string
}

// program returns all the packages of the binary and the examples, by path. They are compiled already, for the binary.
var program = sync.OnceValues(func() (map[string]listed, error) {
	list := Go("list", "-trimpath", "-deps", "-export", "-json=Dir,ImportPath,Export,GoFiles,XTestGoFiles", "./cmd/atoll", "net/http/httptest", "testing/fstest")
	list.Stderr = os.Stderr
	output, err := list.Output()
	packages := map[string]listed{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); err == nil && decoder.More(); {
		var pkg listed
		err = decoder.Decode(&pkg)
		packages[pkg.ImportPath] = pkg
	}
	return packages, err
})

// One importer reads each compiled package once. So the tests that call load are not parallel.
var (
	positions = token.NewFileSet()
	compiled  = importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) {
		packages, _ := program() // load has checked it
		return os.Open(packages[path].Export)
	})
)

// source is one of the module's packages, parsed and with its types.
type source struct {
	*types.Package
	types.Info
	files []*ast.File
}

func load(t *testing.T, dir string) *source {
	t.Helper()
	packages, err := program()
	must(t, err)
	pkg := packages[module+dir]
	if len(pkg.GoFiles) == 0 {
		t.Fatalf("the binary has no package %s", dir)
	}
	return check(t, pkg.ImportPath, pkg.Dir, pkg.GoFiles...)
}

// check reads some files of a folder as the package path.
func check(t *testing.T, path, dir string, files ...string) *source {
	t.Helper()
	s := &source{Info: types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}, Instances: map[*ast.Ident]types.Instance{}}}
	for _, name := range files {
		file, err := parser.ParseFile(positions, filepath.Join(dir, name), nil, 0)
		must(t, err)
		s.files = append(s.files, file)
	}
	checker := types.Config{Importer: compiled}
	var err error
	s.Package, err = checker.Check(path, positions, s.files, &s.Info)
	must(t, err)
	return s
}

// nodesIn returns the nodes of one kind under roots.
func nodesIn[N, Root ast.Node](roots ...Root) (found []N) {
	for _, root := range roots {
		for node := range ast.Preorder(root) {
			if node, ok := node.(N); ok {
				found = append(found, node)
			}
		}
	}
	return found
}

// text returns the value of a constant string, and else "".
func (s *source) text(expr ast.Expr) string {
	if value := s.Types[expr].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

// firstArguments returns the constant strings with which any of these functions is called.
func (s *source) firstArguments(functions ...string) (found []string) {
	for _, call := range nodesIn[*ast.CallExpr](s.files...) {
		if selector, ok := call.Fun.(*ast.SelectorExpr); ok && len(call.Args) > 0 && s.text(call.Args[0]) != "" {
			if function, ok := s.Uses[selector.Sel].(*types.Func); ok && slices.Contains(functions, function.FullName()) {
				found = append(found, s.text(call.Args[0]))
			}
		}
	}
	return found
}

// typesGiven returns the types with which code calls a generic function, by itself or through
// the package's other functions.
func (s *source) typesGiven(generic string, code ast.Node, seen map[ast.Node]bool) (given []types.Type) {
	functions := nodesIn[*ast.FuncDecl](s.files...)
	for _, name := range nodesIn[*ast.Ident](code) {
		if instance, ok := s.Instances[name]; ok && name.Name == generic {
			given = append(given, instance.TypeArgs.At(0))
		}
		for _, function := range functions {
			if used := s.Uses[name]; used != nil && used.Pkg() == s.Package && used.Pos() == function.Name.Pos() && !seen[function] {
				seen[function] = true
				given = append(given, s.typesGiven(generic, function, seen)...)
			}
		}
	}
	return given
}
