package merge

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type mergeFunc func(existing, last, wanted string) (string, error)

const (
	tomlA = "[host.'https://a']\ncapabilities = ['pull']\n"
	tomlB = "server = 'http://b'\n\n[host.'http://b']\ncapabilities = ['pull']\n"
	yamlA = "mirrors:\n  docker.io:\n    endpoint:\n      - https://a\nconfigs:\n  a:\n    tls:\n      ca_file: /ca\n"
	yamlB = "mirrors:\n  docker.io:\n    endpoint:\n      - http://b\n"
	listA = "all:\n  - prefix: x\n    mirrors:\n      - host: a\n        can: [pull]\n  - prefix: z\n    mirrors:\n      - host: a\n        can: [pull]\n"
	listB = "all:\n  - prefix: x\n    mirrors:\n      - host: b\n        can: [pull]\n"
	repoA = "kind: Repo\nmetadata:\n  name: one\nspec:\n  url: a\n  interval: 10m\n  insecure: true\n"
	repoB = "kind: Secret\nmetadata:\n  name: one\n---\nkind: Repo\nmetadata:\n  name: one\nspec:\n  url: b\n  interval: 10m\n"
	jsonA = `{"mirrors": ["a"], "insecure": ["a"]}`
	jsonB = `{"mirrors": ["b"]}`

	proxyA = `{"proxy": {"url": "a"}}`
	proxyB = `{"proxy": {"url": "b"}}`
)

var cases = []struct {
	name                         string
	merge                        mergeFunc
	existing, last, wanted, want string
}{
	{
		"TOML puts the host first, and keeps comments with their tables", TOML,
		"# ours\nserver = \"https://up\" # why\n\n# the old mirror\n[host.\"https://m\"]\n  capabilities = [\n    # only this\n    \"pull\",\n  ]", "", tomlA,
		"# ours\nserver = \"https://up\" # why\n\n" + tomlA + "\n# the old mirror\n[host.\"https://m\"]\n  capabilities = [\n    # only this\n    \"pull\",\n  ]\n",
	},
	{
		"TOML adopts a table that a person wrote", TOML,
		"[host]\n[host.\"https://a\"]\nskip_verify = true\ncapabilities = [\"push\"]\n[host.\"https://a\".header]\nx = 'y'\n", "", tomlA,
		"[host]\n[host.\"https://a\"]\nskip_verify = true\ncapabilities = ['pull']\n[host.\"https://a\".header]\nx = 'y'\n",
	},
	{
		"TOML drops the old host with its login", TOML,
		tomlA + "[host.'https://a'.header]\nx = 'y'\n\n[host.m]\n", tomlA, tomlB,
		"server = 'http://b'\n[host.'http://b']\ncapabilities = ['pull']\n\n[host.m]\n",
	},
	{
		"TOML takes out only the server that it wrote", TOML,
		"server = 'mine'\n[host.\"http://b\"]\ncapabilities = [\"pull\"]\n", tomlB, "",
		"server = 'mine'\n",
	},
	{
		"TOML is not misled by a string", TOML,
		"note = '''\n[host.'https://a']\n'''\n", "", tomlA,
		"note = '''\n[host.'https://a']\n'''\n" + tomlA,
	},
	{
		"YAML adds to a file of comments", YAML,
		"---\n# sample\n\n# mirrors: {}", "", yamlB,
		"---\n# sample\n\n# mirrors: {}\n" + yamlB,
	},
	{
		"YAML keeps the text before new keys", YAML,
		"other:     'x'\n\n\nsecret: !vault |\n    abc\n", "", yamlB,
		"other:     'x'\n\n\nsecret: !vault |\n    abc\n" + yamlB,
	},
	{
		"YAML puts the endpoint first", YAML,
		"# top\n\nmirrors:\n  # hub\n  docker.io:\n    endpoint: [\"https://m\"] # mine\n  quay.io:\nconfigs:\n", "", yamlB,
		"# top\n\nmirrors:\n  # hub\n  docker.io:\n    endpoint: ['http://b', \"https://m\"] # mine\n  quay.io:\nconfigs:\n",
	},
	{
		"YAML follows a new address", YAML,
		"mirrors:\n  docker.io:\n    endpoint:\n      - https://a\n      - https://m\nconfigs:\n  a:\n    tls:\n      ca_file: /ca\n    auth: {username: u}\n", yamlA, yamlB,
		"mirrors:\n  docker.io:\n    endpoint:\n      - http://b\n      - https://m\nconfigs:\n  a:\n    auth: {username: u}\n",
	},
	{
		"YAML changes nothing through an alias", YAML,
		"mirrors:\n  quay.io: &m\n    endpoint:\n      - m\n  docker.io:\n    <<: *m\n  ghcr.io: *m\n", "", yamlB,
		"mirrors:\n  quay.io:\n    endpoint:\n      - m\n  docker.io:\n    endpoint:\n      - http://b\n      - m\n  ghcr.io:\n    endpoint:\n      - m\n",
	},
	{
		"YAML keeps a person's items in a retired one", YAML,
		strings.Replace(listA, "[pull]\n", "[pull]\n        header: login\n", 1) + "      - host: m\n", listA, listB,
		listB + "  - prefix: z\n    mirrors:\n      - host: m\n",
	},
	{
		"Resources keeps edits and other resources", Resources,
		strings.Replace(repoA, "10m", "1h # slow", 1) + "---\nkind: Mine\n", repoA, repoB,
		strings.Replace(repoB, "10m", "1h # slow", 1) + "---\nkind: Mine\n",
	},
	{
		"Resources does not bring back what a person deleted", Resources,
		"kind: Mine\n", repoA, repoA,
		"kind: Mine\n",
	},
	{
		"Resources does not bring it back for a change either", Resources,
		"kind: Mine\n", repoA, strings.Replace(repoA, "url: a", "url: b", 1),
		"kind: Mine\n",
	},
	{
		"JSON keeps order and spelling", JSON,
		`{"z": 12345678901234567890, "mirrors": ["m", "a"], "insecure": ["a"], "a": {"<": 1.0}}`, jsonA, jsonB,
		"{\n  \"z\": 12345678901234567890,\n  \"mirrors\": [\n    \"b\",\n    \"m\"\n  ],\n  \"a\": {\n    \"<\": 1.0\n  }\n}\n",
	},
	{
		"TOML puts a further host after Atoll's first", TOML,
		tomlA + "[host.'https://a'.header]\n\n[host.m]\n", tomlA, tomlA + "\n[host.c]\n",
		tomlA + "[host.'https://a'.header]\n\n[host.c]\n\n[host.m]\n",
	},
	{"JSON follows a new proxy", JSON, `{"z":1,"proxy":{"url":"a"}}`, proxyA, proxyB, "{\n  \"z\": 1,\n  \"proxy\": {\n    \"url\": \"b\"\n  }\n}\n"},
	{"JSON takes out its proxy", JSON, `{"z":1,"proxy":{"url":"a"}}`, proxyA, "", "{\n  \"z\": 1\n}\n"},
	{"JSON leaves a proxy that a person edited", JSON, `{"proxy":{"url":"a","but":"m"}}`, proxyA, proxyA, `{"proxy":{"url":"a","but":"m"}}`},
	{"JSON does not take that out", JSON, `{"proxy":{"url":"m"}}`, proxyA, "", `{"proxy":{"url":"m"}}`},
	{"JSON fills a blank file", JSON, " \n", "", jsonB, "{\n  \"mirrors\": [\n    \"b\"\n  ]\n}\n"},
	{"JSON leaves a file that has it all", JSON, `{"mirrors":["m","b"]}`, "", jsonB, `{"mirrors":["m","b"]}`},
}

func TestMergeKeepsWhatAPersonWrote(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got, err := c.merge(c.existing, c.last, c.wanted)
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Fatal(err, diff)
			}
			if again, err := c.merge(got, c.wanted, c.wanted); err != nil || again != got {
				t.Errorf("a second run gives %q, %v", again, err)
			}
		})
	}
}

func TestMergeRefusesWhatItCannotKeep(t *testing.T) {
	for _, c := range []struct {
		merge                  mergeFunc
		existing, wanted, want string
	}{
		{TOML, "a = 1\n[host\n", tomlA, "line 2 is not TOML"},
		{TOML, "host = {m = {}}\n", tomlA, "inline table"},
		{YAML, "a: 1\n\tb: 2\n", yamlB, "not YAML (yaml: line 2"},
		{YAML, "a: 1\na: 2\n", yamlB, "already defined"},
		{YAML, "a: &a [*a]\n", yamlB, "contains itself"},
		{YAML, "a: 1\n---\nb: 2\n", yamlB, "more than one"},
		{YAML, "a: 1\nmirrors: '{{ mine }}'\n", yamlB, "line 2 should begin a mapping"},
		{JSON, "{\n// mine\n}", jsonB, "line 2 is not JSON"},
		{JSON, `{"a": 1, "a": 2}`, jsonB, "a key twice"},
		{JSON, `{"mirrors": "m"}`, jsonB, "mirrors is not a list"},
		{JSON, proxyA, proxyB, "proxy has settings of your own"},
		{JSON, "null", jsonB, "not a JSON object"},
	} {
		if got, err := c.merge(c.existing, "", c.wanted); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gives %q, %v; want %q", c.existing, got, err, c.want)
		}
	}
}

// Whatever a file holds, a merge either refuses it or settles in one run.
func FuzzMergeSettles(f *testing.F) {
	for i, c := range cases {
		f.Add(uint8(i), c.existing)
	}
	f.Fuzz(func(t *testing.T, i uint8, existing string) {
		c := cases[int(i)%len(cases)]
		got, err := c.merge(existing, c.last, c.wanted)
		if err != nil {
			return
		}
		if again, err := c.merge(got, c.wanted, c.wanted); err != nil || again != got {
			t.Errorf("%q becomes %q, and then %q, %v", existing, got, again, err)
		}
	})
}
