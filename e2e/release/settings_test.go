package release

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/promised"
)

// schema is the part of JSON Schema that says what a config may hold.
type schema struct {
	Ref                         string `json:"$ref"`
	Type                        any    // one name, or a list
	Enum                        []any
	Const, Default              json.RawMessage
	Required                    []string
	Items, AdditionalProperties *schema
	AnyOf                       []schema
	Properties, Definitions     map[string]schema
	PatternProperties           map[string]schema
}

// A test in config keeps the schema true to the loader.
func TestPromisedConfigKeys(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join(Root(), "docs", "atoll.schema.json"))
	must(t, err)
	root := Decode[schema](t, string(text))
	promised.Expect(t, "config.txt", root.describe("", root.Definitions))
}

func (s schema) describe(key string, definitions map[string]schema) (lines []string) {
	if s.Ref != "" {
		lines = definitions[path.Base(s.Ref)].describe(key, definitions)
	}
	kinds, isList := s.Type.([]any)
	if !isList && s.Type != nil {
		kinds = []any{s.Type}
	}
	for _, kind := range kinds {
		if key != "" && kind != "null" {
			lines = append(lines, fmt.Sprint(key, " takes ", kind))
		}
	}
	for _, value := range s.Enum {
		lines = append(lines, fmt.Sprint(key, " may be ", value))
	}
	for verb, value := range map[string]json.RawMessage{" may be ": s.Const, " defaults to ": s.Default} {
		if value != nil {
			lines = append(lines, key+verb+strings.Join(strings.Fields(string(value)), " "))
		}
	}
	if s.Properties != nil && key != "" { // in one line, since a new one breaks configs
		lines = append(lines, fmt.Sprint(key, " requires ", s.Required))
	}
	for suffix, each := range map[string]*schema{"[]": s.Items, ".*": s.AdditionalProperties} {
		if each != nil {
			lines = append(lines, each.describe(key+suffix, definitions)...)
		}
	}
	for _, choice := range s.AnyOf {
		lines = append(lines, choice.describe(key, definitions)...)
	}
	for name, property := range s.Properties {
		lines = append(lines, property.describe(strings.TrimPrefix(key+"."+name, "."), definitions)...)
	}
	for pattern := range s.PatternProperties {
		lines = append(lines, strings.TrimPrefix(key+"./"+pattern+"/ takes anything", "."))
	}
	return lines
}

func (s *schema) UnmarshalJSON(text []byte) error {
	if string(text) == "false" || string(text) == "true" { // as additionalProperties may be
		return nil
	}
	type plain schema
	return json.Unmarshal(text, (*plain)(s))
}

func TestPromisedEnvironmentVariables(t *testing.T) {
	packages, err := program()
	must(t, err)
	own := regexp.MustCompile(`^ATOLL_[A-Z_]+$`)
	var names []string
	for path := range packages {
		// The sandbox's variable passes only from Atoll to its own child.
		if dir, ours := strings.CutPrefix(path, module); ours && !strings.HasSuffix(dir, "/sandbox") {
			s := load(t, dir)
			names = append(names, s.firstArguments("os.Getenv", "os.LookupEnv")...)
			for _, literal := range nodesIn[*ast.BasicLit](s.files...) {
				if literal.Kind == token.STRING && own.MatchString(s.text(literal)) {
					names = append(names, s.text(literal))
				}
			}
		}
	}
	promised.Expect(t, "environment.txt", names)
}
