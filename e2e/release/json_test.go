package release

import (
	"cmp"
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/e2e/promised"
)

// The fields come from the types, since no one run prints all those that may be left out.

func TestPromisedJSONOfCommands(t *testing.T) {
	s := load(t, "cmd/atoll")
	var lines []string
	for _, literal := range nodesIn[*ast.CompositeLit](s.files...) {
		if deref(s.TypeOf(literal)).String() != "github.com/urfave/cli/v2.Command" {
			continue
		}
		name, printed := "setup TARGET", []types.Type(nil) // the only commands whose names are not constants
		for _, element := range literal.Elts {
			switch pair := element.(*ast.KeyValueExpr); types.ExprString(pair.Key) {
			case "Name":
				name = cmp.Or(s.text(pair.Value), name)
			case "Action":
				for _, printer := range []string{"printResult", "listPrinter"} {
					printed = append(printed, s.typesGiven(printer, pair.Value, map[ast.Node]bool{})...)
				}
			}
		}
		for _, typ := range printed {
			if _, generic := typ.(*types.TypeParam); !generic {
				lines = append(lines, jsonFields(name+": .", typ, "", nil)...)
			}
		}
	}
	promised.Expect(t, "json-of-commands.txt", lines)
}

const webPackage = "cmd/atoll/internal/web"

// webRoutes returns the handlers of the pages and the JSON API, by pattern.
func webRoutes(s *source) map[string]ast.Expr {
	routes := map[string]ast.Expr{}
	for _, pair := range nodesIn[*ast.KeyValueExpr](s.files...) {
		if method, _, ok := strings.Cut(s.text(pair.Key), " /"); ok && slices.Contains(methods, method) {
			routes[s.text(pair.Key)] = pair.Value
		}
	}
	return routes
}

func TestPromisedJSONOfTheAPI(t *testing.T) {
	s := load(t, webPackage)
	lines := jsonFields("any refusal: .", s.Scope().Lookup("refusal").Type(), "", nil)
	for pattern, handler := range webRoutes(s) {
		if !strings.Contains(pattern, " /api/") {
			continue
		}
		for _, typ := range slices.Concat(s.typesGiven("api", handler, map[ast.Node]bool{}), s.typesGiven("sendJSON", handler, map[ast.Node]bool{})) {
			if _, generic := typ.(*types.TypeParam); !generic {
				lines = append(lines, jsonFields(pattern+": .", typ, "", nil)...)
			}
		}
	}
	promised.Expect(t, "json-of-api.txt", lines)
}

// jsonFields describes the JSON of typ at every depth, with paths as jq writes them.
func jsonFields(path string, typ types.Type, remark string, within []types.Type) []string {
	is := func(kind string) []string { return []string{path + " " + kind + remark} }
	if typ.String() == "time.Time" {
		return is("time")
	} else if slices.ContainsFunc(within, func(outer types.Type) bool { return types.Identical(outer, typ) }) {
		return is("object, like the one that holds it")
	}
	switch underlying := typ.Underlying().(type) {
	case *types.Pointer:
		return jsonFields(path, underlying.Elem(), remark, within)
	case *types.Slice:
		if underlying.Elem().String() == "byte" {
			return is("base64")
		}
		return append(is("array"), jsonFields(path+"[]", underlying.Elem(), "", within)...)
	case *types.Map:
		return append(is("object"), jsonFields(path+".*", underlying.Elem(), "", within)...)
	case *types.Struct:
		return append(is("object"), structFields(path, underlying, append(within, typ))...)
	case *types.Basic:
		if underlying.Info()&types.IsNumeric != 0 {
			return is("number")
		}
		lines := is(underlying.Name())
		if typ.String() == module+"config/problem.Kind" {
			path = "the kind of any problem" // or its values would be listed a dozen times
		}
		for _, value := range constantsOf(typ) {
			lines = append(lines, path+" may be "+value)
		}
		return lines
	default:
		return is(typ.String())
	}
}

func structFields(path string, object *types.Struct, within []types.Type) (lines []string) {
	for i := range object.NumFields() {
		field := object.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(object.Tag(i)).Get("json"), ",")
		if embedded, ok := deref(field.Type()).Underlying().(*types.Struct); ok && field.Embedded() && name == "" {
			lines = append(lines, structFields(path, embedded, within)...)
		} else if field.Exported() && name != "-" {
			remark := ""
			if strings.Contains(options, "omit") {
				remark = ", may be left out"
			}
			lines = append(lines, jsonFields(strings.TrimSuffix(path, ".")+"."+cmp.Or(name, field.Name()), field.Type(), remark, within)...)
		}
	}
	return lines
}

// constantsOf returns the exported values of one of the module's own types.
func constantsOf(typ types.Type) (values []string) {
	named, ok := types.Unalias(typ).(*types.Named)
	if !ok || !strings.HasPrefix(named.String(), module) {
		return nil
	}
	pkg := named.Obj().Pkg()
	if !pkg.Complete() { // only what other packages use of it has been read
		_, _ = compiled.Import(pkg.Path()) // a failure shows as missing lines
	}
	scope := pkg.Scope()
	for _, name := range scope.Names() {
		if value, ok := scope.Lookup(name).(*types.Const); ok && value.Exported() && types.Identical(value.Type(), named) {
			values = append(values, value.Val().ExactString())
		}
	}
	return values
}
