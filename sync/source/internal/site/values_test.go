package site_test

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/atoll/atoll/sync/source/internal/site"
)

func helmValues(t *testing.T, document string) map[string]any {
	t.Helper()
	values, err := chartutil.ReadValues([]byte(document))
	must(t, err)
	return values
}

// seen returns what a chart gets.
func seen(t *testing.T, values *site.Values) map[string]any {
	t.Helper()
	documents := values.Documents()
	if len(documents) != 1 {
		t.Fatalf("there are %d documents", len(documents))
	}
	return helmValues(t, string(documents[0]))
}

func randomValue(random *rand.Rand, depth int) string {
	leaves := []string{"null", "no", `"no"`, "1.10", `"1.10"`, "20240101", "1e30", "''", "[]", "[{a: 1}, b]", "{}", "2024-01-02", `"a\nb "`, `"\x7f\x85"`}
	if depth == 0 || random.IntN(3) == 0 {
		return leaves[random.IntN(len(leaves))]
	}
	var fields []string
	for _, key := range random.Perm(3)[:random.IntN(3)+1] {
		fields = append(fields, fmt.Sprintf("k%d: %s", key, randomValue(random, depth-1)))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func TestDocumentsMergeAsHelmMergesThem(t *testing.T) {
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard) // Helm warns of each mapping that is replaced
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var values site.Values
		want := map[string]any{}
		for range 3 {
			document := "top: " + randomValue(random, 3)
			must(t, values.MergeYAML("it", []byte(document)))
			want = chartutil.MergeTables(helmValues(t, document), want)
		}
		if got := seen(t, &values); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d gives\n%#v, want\n%#v", seed, got, want)
		}
	}
}

func TestWhatIsSetPrintsAsItDoesForHelm(t *testing.T) {
	const base = "{image: {name: a, tag: b}, list: [{a: 1}, 2]}"
	for _, pair := range []string{"image.tag=1.10", "image.tag=20240101", "image.tag=007", "image=null", "list[0].b=true", "list[3]=7654321", `a\.b=c\,d`, "a={1,b}", "a=1,b=2"} {
		key, value, _ := strings.Cut(pair, "=")
		for asString, parse := range map[bool]func(string, map[string]any) error{false: strvals.ParseInto, true: strvals.ParseIntoString} {
			want := helmValues(t, base)
			must(t, parse(pair, want))
			var values site.Values
			must(t, values.MergeYAML("it", []byte(base)))
			must(t, values.Set(key, value, asString))
			if got := seen(t, &values); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s gives %v, want %v", pair, got, want)
			}
		}
	}
}

func TestValuesShareNothingWithTheirInputOrTheirCopy(t *testing.T) {
	const document = `{"a":{"b":1},"list":[{"c":1}]}`
	input := helmValues(t, document)
	var values site.Values
	values.Merge(input)
	earlier := values
	must(t, values.Set("a.b", "2", false))
	must(t, values.Set("list[0].c", "2", false))
	if site.Text(input) != document || site.Text(earlier.Map()) != document {
		t.Errorf("the input is %v, and the copy %v", input, earlier.Map())
	}
}

func TestEmptyValuesGiveNoDocument(t *testing.T) {
	var values site.Values
	for _, text := range []string{"", "# nothing", "---\n", "{}"} {
		must(t, values.MergeYAML("it", []byte(text)))
	}
	if got := values.Documents(); got != nil {
		t.Errorf("got %q", got)
	}
}

func TestTheValuesOfASOPSFileAreUnknown(t *testing.T) {
	var values site.Values
	must(t, values.MergeYAML("it", []byte("image:\n  tag: "+encrypted+"\nplain: a\nsops:\n  mac: "+encrypted)))
	if got := site.Readable(site.Text(seen(t, &values))); got != `{"image":{"tag":"${TAG}"},"plain":"a"}` {
		t.Errorf("got %s", got)
	}
}

func TestAMistakeInValuesQuotesNone(t *testing.T) {
	var values site.Values
	for _, text := range []string{secret, "[" + secret + "]", "a: *" + secret, "a: !!int " + secret} {
		expectError(t, values.MergeYAML("prod.yaml", []byte(text)), "prod.yaml is not")
	}
	expectError(t, values.Set("a", "b,"+secret, false), "cannot set a")
	expectError(t, values.Set("a[999999999]", secret, false), "cannot set a[999999999]")
}
