package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../docs/atoll.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// validate checks text as an editor does, by YAML 1.2.
func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	t.Helper()
	var document any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	return schema.Validate(document)
}

// mappings has the least config around each mapping, by its path. Keys at %s outrank those merged in.
var mappings = map[string]string{
	"signatures":              "signatures: [{<<: {match: a}, %s}]",
	"":                        "{%s}",
	"tls":                     "tls: {%s}",
	"gc":                      "gc: {%s}",
	"gc.keep":                 "gc: {keep: [{<<: {match: a}, %s}]}",
	"audit":                   "audit: {%s}",
	"auth":                    "auth: {<<: {htpasswd: empty}, %s}",
	"auth.rules":              "auth: {htpasswd: empty, rules: [{<<: {match: a}, %s}]}",
	"auth.oidc":               "auth: {oidc: [{<<: {name: a, issuer: 'https://x.io', audience: a}, %s}]}",
	"charts":                  "charts: [{<<: {repo: 'https://x.io', name: a}, %s}]",
	"sources":                 "sources: [{<<: {path: a}, %s}]",
	"images":                  "images: [{<<: {repo: a}, %s}]",
	"files":                   "files: [{<<: {url: 'https://x.io/a'}, %s}]",
	"onDemand":                "onDemand: [{%s}]",
	"upstreams.*":             "upstreams: {x.io: {%s}}",
	"upstreams.*.credentials": "upstreams: {x.io: {credentials: {<<: {username: u, exec: [a]}, %s}}}",
	"storage":                 "storage: {%s}",
	"storage.s3":              "storage: {s3: {<<: {bucket: b, region: r}, %s}}",
}

// objectsOf returns the properties of every object in the schema, by path.
func objectsOf(root *jsonschema.Schema) map[string]map[string]*jsonschema.Schema {
	objects := map[string]map[string]*jsonschema.Schema{}
	var visit func(s *jsonschema.Schema, path string)
	visit = func(s *jsonschema.Schema, path string) {
		items, _ := s.Items.(*jsonschema.Schema)
		for _, same := range append([]*jsonschema.Schema{s.Ref, items}, s.AnyOf...) {
			if same != nil {
				visit(same, path)
			}
		}
		if each, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
			visit(each, path+".*")
		}
		for key, property := range s.Properties {
			objects[path] = s.Properties
			visit(property, strings.TrimPrefix(path+"."+key, "."))
		}
	}
	visit(root, "")
	return objects
}

// farWord is like no key or value, so the loader answers it with all that it takes.
const farWord = "qqqqqqqq"

func choicesIn(err error) []string {
	if _, choices, ok := strings.Cut(fmt.Sprint(err), farWord+`"; use one of `); ok {
		return strings.Split(choices, ", ")
	}
	return nil
}

func TestTheSchemaHasTheLoadersKeysChoicesAndDefaults(t *testing.T) {
	schema, dir := compileSchema(t), t.TempDir()
	objects := objectsOf(schema)
	if got, want := slices.Sorted(maps.Keys(objects)), slices.Sorted(maps.Keys(mappings)); !slices.Equal(got, want) {
		t.Fatalf("the schema has objects at %q, want %q", got, want)
	}
	for path, properties := range objects {
		load := func(keys string) (*Config, error) {
			cfg, err := Load(saveFiles(t, dir, "atoll.yaml", fmt.Sprintf(mappings[path], keys), "empty", ""))
			if err == nil {
				cfg.revision = ""
			}
			return cfg, err
		}
		_, err := load(farWord + ": 1")
		if got, want := slices.Sorted(maps.Keys(properties)), choicesIn(err); !slices.Equal(got, want) {
			t.Errorf("under %q the schema has %q, and the loader %q", path, got, want)
		}
		if validate(t, schema, fmt.Sprintf(mappings[path], farWord+": 1")) == nil {
			t.Errorf("under %q the schema takes any key", path)
		}
		unset, _ := load("")
		for key, property := range properties {
			name := strings.TrimPrefix(path+"."+key, ".")
			if property.Description == "" {
				t.Errorf("%s has no description", name)
			}
			_, err := load(key + ": {" + farWord + ": 1}")
			if _, described := objects[name]; described != (choicesIn(err) != nil) {
				t.Errorf("%s has keys of its own in only one of the schema and the loader", name)
			}
			var choices []any
			if property.Enum != nil {
				choices = property.Enum.Values
			}
			if _, err := load(key + ": " + farWord); fmt.Sprint(choices) != fmt.Sprint(choicesIn(err)) {
				t.Errorf("%s takes %v in the schema, and %v in the loader", name, choices, choicesIn(err))
			}
			if property.Default != nil {
				written, _ := json.Marshal(*property.Default)
				if set, err := load(key + ": " + string(written)); err != nil || !reflect.DeepEqual(set, unset) {
					t.Errorf("%s is not the default of %s (%v)", written, name, err)
				}
			}
		}
	}
}

func TestTheSchemaAndTheLoaderAgreeOnEachKeysType(t *testing.T) {
	schema, dir := compileSchema(t), t.TempDir()
	objects := objectsOf(schema)
	wrongType := regexp.MustCompile(`expected one value|has no value|neither true nor|not a count|"key: value"|as a list`)
	for path, properties := range objects {
		for key := range properties {
			for _, value := range []string{"null", "[]", "{}", "[[a]]", "[a]", "a", "5m", "a.io/b", "https://a.io"} {
				text := fmt.Sprintf(mappings[path], key+": "+value)
				_, refused := Load(saveFiles(t, dir, "atoll.yaml", text, "empty", "", "a", ""))
				if invalid := validate(t, schema, text); refused == nil && invalid != nil {
					t.Errorf("only the schema refuses %s: %v", text, invalid)
				} else if invalid == nil && wrongType.MatchString(fmt.Sprint(refused)) {
					t.Errorf("only the loader refuses %s: %v", text, refused)
				}
			}
		}
	}
}

func TestTheSchemaTakesTheConfigsThatPeopleWrite(t *testing.T) {
	schema := compileSchema(t)
	for source, text := range shippedConfigs(t) {
		if err := validate(t, schema, text); err != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
	for _, text := range []string{
		"",
		"{kubeVersion: 1.30, tagTTL: 0, offline: true, gc: {grace: 0, unusedFor: 0, maxSize: 0}}",
		"charts: {repo: 'https://x.io', name: 2048, versions: 1.10, kubeVersion: 1.30, values: {a: 1}}",
		"sources: [a, {path: a, vars: {A: 1.10, B: true}, skip: b}, {git: 'https://x.io/a', ref: 1.10}, {exec: [a, 1]}]",
		"charts: [{path: a, skip: [b]}, {repo: 'https://x.io', name: '*', versions: [1.10, '~2']}]",
		"images: [nginx, {repo: postgres, versions: 17, tags: 17, latest: 2}]",
		"x-repo: &r {repo: 'https://x.io'}\ncharts: [{<<: *r, name: a}]",
		"upstreams: {a.io: , b.io: {credentials: {username: 1000, exec: [token, --ttl, 60]}}, c.io: {credentials: {username: u, password: 1234}}}",
		bucketWith("chunksize: 5242880, storageclass: NONE, loglevel: off"),
	} {
		loadText(t, text)
		if err := validate(t, schema, text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}
