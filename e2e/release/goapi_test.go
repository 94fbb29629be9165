package release

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/e2e/promised"
)

func TestPromisedGoAPI(t *testing.T) {
	packages, err := program()
	must(t, err)
	api := goAPI{shown: map[types.Object]bool{}, seen: map[string]bool{}}
	for path, pkg := range packages {
		if !strings.HasPrefix(path, module) || strings.Contains(path, "/internal") || !slices.Contains(pkg.XTestGoFiles, examples) {
			continue
		}
		example := check(t, path+"_test", pkg.Dir, examples)
		for _, object := range example.Uses {
			if from := object.Pkg(); from != nil && from != example.Package && strings.HasPrefix(from.Path(), module) {
				api.shown[object] = true
			}
		}
	}
	for object := range api.shown {
		if object.Parent() == object.Pkg().Scope() {
			api.object(object)
		}
	}
	promised.Expect(t, "go-api.txt", api.lines)
}

// examples is the file that shows a package's promised names.
const examples = "example_test.go"

// goAPI describes the names that the examples show, a line for each.
type goAPI struct {
	lines []string
	shown map[types.Object]bool
	seen  map[string]bool
}

func (a *goAPI) add(object types.Object, format string, args ...any) {
	if a.shown[object] {
		a.lines = append(a.lines, fmt.Sprintf(format, args...))
	}
}

func shortPath(pkg *types.Package) string { return strings.TrimPrefix(pkg.Path(), module) }

func (a *goAPI) object(object types.Object) {
	name := shortPath(object.Pkg()) + "." + object.Name()
	if a.seen[name] {
		return
	}
	a.seen[name] = true
	switch object := object.(type) {
	case *types.Const:
		a.add(object, "%s const %s = %s", name, a.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		a.add(object, "%s var %s", name, a.spell(object.Type()))
	case *types.Func:
		a.add(object, "%s %s", name, a.spell(object.Type()))
	case *types.TypeName:
		a.named(name, object)
	}
}

func (a *goAPI) named(name string, object *types.TypeName) {
	typ := object.Type()
	if alias, ok := typ.(*types.Alias); ok {
		a.add(object, "%s type = %s", name, a.spell(alias.Rhs()))
		return
	}
	switch underlying := typ.Underlying().(type) {
	case *types.Interface: // in one line, since a new method breaks those who implement it
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+strings.TrimPrefix(a.spell(method.Type()), "func"))
		}
		a.add(object, "%s type interface{%s}", name, strings.Join(methods, "; "))
	case *types.Struct:
		a.add(object, "%s type struct", name)
		a.fields(name, underlying)
	default:
		a.add(object, "%s type %s", name, a.spell(underlying))
	}
	onValue := types.NewMethodSet(typ)
	for selection := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if method := selection.Obj(); method.Exported() && onValue.Lookup(nil, method.Name()) != nil {
			a.add(method, "%s.%s method %s", name, method.Name(), a.spell(method.Type()))
		} else if method.Exported() {
			a.add(method, "%s.%s pointer method %s", name, method.Name(), a.spell(method.Type()))
		}
	}
}

func (a *goAPI) fields(name string, object *types.Struct) {
	for field := range object.Fields() {
		if field.Exported() {
			a.add(field, "%s.%s field %s", name, field.Name(), a.spell(field.Type()))
		}
		if embedded, ok := deref(field.Type()).Underlying().(*types.Struct); ok && field.Embedded() {
			a.fields(name, embedded)
		}
	}
}

func deref(typ types.Type) types.Type {
	if pointer, ok := typ.(*types.Pointer); ok {
		return pointer.Elem()
	}
	return typ
}

// spell writes a type without the names of parameters, which are free to change.
func (a *goAPI) spell(typ types.Type) string {
	switch typ := typ.(type) {
	case *types.Signature:
		params := a.spellAll(typ.Params())
		if last := len(params) - 1; typ.Variadic() {
			params[last] = "..." + strings.TrimPrefix(params[last], "[]")
		}
		return strings.TrimSuffix(fmt.Sprintf("func(%s) (%s)", strings.Join(params, ", "), strings.Join(a.spellAll(typ.Results()), ", ")), " ()")
	case *types.Pointer:
		return "*" + a.spell(typ.Elem())
	case *types.Slice:
		return "[]" + a.spell(typ.Elem())
	case *types.Map:
		return "map[" + a.spell(typ.Key()) + "]" + a.spell(typ.Elem())
	case interface{ Obj() *types.TypeName }:
		if pkg := typ.Obj().Pkg(); pkg != nil && strings.HasPrefix(pkg.Path(), module) {
			a.object(typ.Obj())
		}
	}
	return types.TypeString(typ, shortPath)
}

func (a *goAPI) spellAll(list *types.Tuple) (spelled []string) {
	for variable := range list.Variables() {
		spelled = append(spelled, a.spell(variable.Type()))
	}
	return spelled
}
