package appset

import (
	"testing"

	"github.com/atoll/atoll/sync/source/internal/gotemplate"
)

func TestTemplatesHaveArgoCDsFunctions(t *testing.T) {
	d, err := dialect(nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		`{{ normalize "-My_App.v2!" }}`:                                     "my-app.v2",
		`{{ slugify "Fix/the.big Bug" }} {{ slugify 9 "fix/the big bug" }}`: "fix-the-big-bug fix-the",
		`{{ slugify 9 false "fix/the big bug" }}`:                           "fix-the-b",
		`{{ randAlpha 3 | len }}`:                                           "3",
	} {
		if got, err := gotemplate.New(d, &gotemplate.Budget{}).Execute(text, nil); got != want || err != nil {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
	}
}

func TestAnUnknownOptionIsRefused(t *testing.T) {
	if _, err := dialect([]string{"missingkey=error", "missingkey=maybe"}); err == nil {
		t.Error("it is taken")
	}
}
