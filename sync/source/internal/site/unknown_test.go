package site_test

import (
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/sync/source/internal/site"
)

var variables = []string{"DOMAIN", "A_1", "X", "X_Y", "MAX", "POS_X", "A_X_B", "A_X_X", "APP_XML", "A_0X"}

func TestAPlaceholderShowsItsNameWhateverFollows(t *testing.T) {
	for _, name := range variables {
		for _, after := range []string{"", "abc", "x", "-x", "-x-y", "9", "_", ".example"} {
			text := "v" + site.Unknown(name) + after + site.Unknown("next") + after
			if got, want := site.Readable(text), "v${"+name+"}"+after+"${NEXT}"+after; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func TestAPlaceholderPassesForEachPartOfAnImage(t *testing.T) {
	for _, name := range append(variables, "metadata.labels['a/b']", "_", "é") {
		unknown := site.Unknown(name)
		_, err := naming.ParseImage(unknown + ".example/" + unknown + ":" + unknown)
		must(t, err)
	}
}

func TestOnlyOnePlaceholderAloneIsWhollyUnknown(t *testing.T) {
	for _, name := range variables {
		unknown := site.Unknown(name)
		for text, want := range map[string]bool{unknown: true, unknown + "\n": true, unknown + unknown: false, unknown + "-x": false, "a" + unknown: false, "": false} {
			if site.IsWhollyUnknown(text) != want {
				t.Errorf("%q: %v", text, !want)
			}
		}
	}
}

func TestVarsFillThePlaceholdersThatShowTheirNames(t *testing.T) {
	s, _ := newSite(t, nil, nil)
	scope := s.Scope(t.Context(), config.Source{Vars: map[string]string{"POS": "1", "POS_X": "$2", "db.host": "db"}}, site.Checkout{})
	text := site.Unknown("POS") + "a-" + site.Unknown("POS_X") + site.Unknown("DB_HOST") + site.Unknown("other")
	if got := site.Readable(scope.Fill(text)); got != "1a-$2db${OTHER}" {
		t.Errorf("got %s", got)
	}
}
