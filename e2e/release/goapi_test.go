package release

import (
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/e2e/promised"
)

func TestPromisedGoAPI(t *testing.T) {
	packages, err := program()
	must(t, err)
	api := goAPI{seen: map[string]bool{}}
	for _, path := range slices.Sorted(maps.Keys(packages)) {
		if dir, ours := strings.CutPrefix(path, module); ours && !strings.HasPrefix(dir, "cmd/") && !strings.Contains(dir, "/internal") {
			scope := load(t, dir).Scope()
			for _, name := range scope.Names() {
				if object := scope.Lookup(name); object.Exported() {
					api.object(object)
				}
			}
		}
	}
	promised.Expect(t, "go-api.txt", api.lines)
}

// goAPI describes what an importer can use, a line for each thing that can be added by
// itself. That includes the internal types that exported ones lead to.
type goAPI struct {
	lines []string
	seen  map[string]bool
}

func (a *goAPI) add(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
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
		a.add("%s const %s = %s", name, a.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		a.add("%s var %s", name, a.spell(object.Type()))
	case *types.Func:
		a.add("%s %s", name, a.spell(object.Type()))
	case *types.TypeName:
		a.named(name, object.Type())
	}
}

func (a *goAPI) named(name string, typ types.Type) {
	if alias, ok := typ.(*types.Alias); ok {
		a.add("%s type = %s", name, a.spell(alias.Rhs()))
		return
	}
	switch underlying := typ.Underlying().(type) {
	case *types.Interface: // in one line, since a new method breaks those who implement it
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+strings.TrimPrefix(a.spell(method.Type()), "func"))
		}
		a.add("%s type interface{%s}", name, strings.Join(methods, "; "))
	case *types.Struct:
		a.add("%s type struct", name)
		a.fields(name, underlying)
	default:
		a.add("%s type %s", name, a.spell(underlying))
	}
	onValue := types.NewMethodSet(typ)
	for selection := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if method := selection.Obj(); method.Exported() && onValue.Lookup(nil, method.Name()) != nil {
			a.add("%s.%s method %s", name, method.Name(), a.spell(method.Type()))
		} else if method.Exported() {
			a.add("%s.%s pointer method %s", name, method.Name(), a.spell(method.Type()))
		}
	}
}

func (a *goAPI) fields(name string, object *types.Struct) {
	for field := range object.Fields() {
		if field.Exported() {
			a.add("%s.%s field %s", name, field.Name(), a.spell(field.Type()))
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
