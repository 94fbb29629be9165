package chartfile

import (
	"encoding/base64"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"helm.sh/helm/v3/pkg/chart"
)

// In these texts URL stands for a repository that changes, and OLD for the same
// URL where it must stay.
var (
	asUpstream = strings.NewReplacer("URL", upstream, "OLD", upstream)
	asMirrored = strings.NewReplacer("URL", mirrored, "OLD", upstream)
)

const oneDependency = "dependencies:\n- name: db\n  repository: "

// spellings holds the end of a Chart.yaml before and after rewriting. An empty
// after means that only URL changes.
var spellings = map[string]struct{ before, after string }{
	"plain":               {before: "# OLD\n" + oneDependency + "  URL   # OLD\n\n"},
	"no last line break":  {before: oneDependency + "URL"},
	"single quotes":       {before: oneDependency + "'URL' # it's\n"},
	"double quotes":       {before: oneDependency + "\"URL\" # \"\n"},
	"on the next line":    {before: oneDependency + "# why\n    URL\n"},
	"folded":              {before: oneDependency + ">- # why\n    URL\n\n  version: 1\n"},
	"indentation given":   {before: oneDependency + "|2-\n    URL\n"},
	"literal":             {oneDependency + "|\n    URL\n  version: 1\n", oneDependency + "|-\n    URL\n  version: 1\n"},
	"kept line breaks":    {oneDependency + ">+\n    URL\n\n", oneDependency + ">-\n    URL\n\n"},
	"space after a block": {oneDependency + "|- # why\n    URL  \n", oneDependency + "\"URL\" # why  \n"},
	"escapes over lines":  {oneDependency + "\"https://up.\\\n    ex\\x61mple/charts\"\n", oneDependency + "\"URL\"\n"},
	"flow":                {before: "dependencies: [{name: a, repository: URL}, {repository: URL,name: b}]\n"},
	"non-ASCII before":    {before: "dependencies: [{name: é日本😀, repository: URL}, {name: ü, repository: 'URL'}]\n"},
	"tabs":                {before: "dependencies:\n- name: a\n  repository:\tURL\t# why\n"},
	"unusual line breaks": {before: "# a\u0085# b\u2028# c\r" + oneDependency + "URL\n"},
	"other case":          {before: "Dependencies:\n- name: db\n  REPOSITORY: URL\n"},
	"two cases":           {before: oneDependency + "URL\n  Repository: OLD\n"},
	"repeated key":        {before: oneDependency + "OLD\n  repository: URL\n"},
	"explicit key":        {before: "dependencies:\n- name: db\n  ? \"repository\"\n  : URL\n"},
	"tag and anchor":      {before: oneDependency + "!!str &a # why\n    URL\n"},
	"second document":     {before: oneDependency + "URL\n---\n" + oneDependency + "OLD\n"},
	"other repository keys": {
		before: "repository: OLD\nannotations: {repository: OLD}\n" + oneDependency + "URL\n  import-values: [{repository: OLD}]\n",
	},
	"alias between dependencies": {before: oneDependency + "&a URL\n- {name: b, repository: *a}\n"},
	"alias of another field":     {"home: &a OLD\n" + oneDependency + "*a\n", "home: &a OLD\n" + oneDependency + "URL\n"},
	"anchor of another field":    {oneDependency + "&a URL\nhome: *a\n", oneDependency + "&a URL\nhome: \"OLD\"\n"},
	"alias of the list":          {before: "x: &a [{name: db, repository: URL}]\ndependencies: *a\n"},
	"merge":                      {before: "x: &a {repository: URL}\ndependencies:\n- {<<: *a, name: a}\n- {<<: *a, name: b}\n"},
	"merge of a dependency":      {before: "dependencies:\n- &a {name: a, repository: URL}\n- {<<: *a, alias: b}\n"},
	"merge of several":           {before: "x: [&a {repository: URL}, &b {repository: OLD}]\ndependencies: [{name: a, <<: [*a, *b]}]\n"},
	"key after a merge":          {before: "dependencies: [{name: a, <<: {repository: OLD}, repository: URL}]\n"},
	"key before a merge":         {before: "dependencies: [{name: a, repository: OLD, <<: {repository: URL}}]\n"},
	"merge at the top":           {before: "<<: {dependencies: [{name: a, repository: URL}]}\n"},
	"binary": {
		oneDependency + "!!binary " + base64.StdEncoding.EncodeToString([]byte(upstream)),
		oneDependency + "!!binary " + base64.StdEncoding.EncodeToString([]byte(mirrored)),
	},
}

func rewrittenChartYAML(t *testing.T, text string, to Rule) string {
	t.Helper()
	return filesOf(rewritten(t, files{"Chart.yaml": text}.archive(), to))["Chart.yaml"]
}

func TestRewriteKeepsEverySpellingInEveryEncoding(t *testing.T) {
	t.Parallel()
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string { return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)) }
	}
	encodings := map[string]func(string) string{
		"UTF-8":    func(text string) string { return text },
		"Windows":  func(text string) string { return utf8BOM + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16LE": utf16(unicode.LittleEndian),
		"UTF-16BE": utf16(unicode.BigEndian),
	}
	for name, test := range spellings {
		if test.after == "" {
			test.after = test.before
		}
		for encoding, encode := range encodings {
			t.Run(name+"/"+encoding, func(t *testing.T) {
				got := rewrittenChartYAML(t, encode(plainChart+asUpstream.Replace(test.before)), toMirror)
				wantEqual(t, encode(plainChart+asMirrored.Replace(test.after)), got)
			})
		}
	}
}

func TestRewriteEditsJSONOnTheLineOfAByteOrderMark(t *testing.T) {
	const text = utf8BOM + `{"name":"app","version":"1.0.0","dependencies":[{"name":"db","repository":"URL"}]}`
	wantEqual(t, asMirrored.Replace(text), rewrittenChartYAML(t, asUpstream.Replace(text), toMirror))
}

func TestRewriteReplacesAllLinesOfAValue(t *testing.T) {
	for before, after := range map[string]string{
		"a\n    b # why\n":   "new # why\n",
		"'a''\n    b'\n":     "'new'\n",
		">-\n    a\n    b\n": ">-\n    new\n",
	} {
		got := rewrittenChartYAML(t, plainChart+oneDependency+before, func(_, _ string) string { return "new" })
		wantEqual(t, plainChart+oneDependency+after, got)
	}
}

func TestRewriteWritesAnyValueSoThatHelmReadsIt(t *testing.T) {
	t.Parallel()
	values := []string{
		"oci://[::1]:5000/a", "@name", "a: b", "a #b", "it's", `"\`, "a\nname: x", " a ", "yes", "null", "1.10", "*a", "\x00\u2028é", "",
	}
	for _, spelling := range []string{"plain", "single quotes", "double quotes", "folded", "flow", "alias of another field"} {
		for _, value := range values {
			text := plainChart + asUpstream.Replace(spellings[spelling].before)
			var want, got chart.Metadata
			check(decode([]byte(text), &want))
			for _, d := range want.Dependencies {
				d.Repository = value
			}
			check(decode([]byte(rewrittenChartYAML(t, text, func(_, _ string) string { return value })), &got))
			wantEqual(t, want, got)
		}
	}
}

func TestRewriteRefusesToChangeAMappingThatAnotherFieldShares(t *testing.T) {
	text := plainChart + "annotations: &a {repository: " + upstream + "}\ndependencies: [{name: db, <<: *a}]\n"
	_, _, err := Rewrite(files{"Chart.yaml": plainChart, "charts/a/Chart.yaml": text}.archive(), toMirror)
	wantError(t, err, "charts/a/Chart.yaml: "+errNotEditable.Error())
}
