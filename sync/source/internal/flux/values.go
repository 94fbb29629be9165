package flux

import (
	"cmp"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// valuesRef is an entry of a HelmRelease's valuesFrom.
type valuesRef struct {
	site.DataRef
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Literal    bool   `json:"literal"`
}

// values merges in Flux's order: valuesFrom and then values, which also come before each targetPath.
func (r releaseSpec) values(s *site.Scope, o *site.Object) (values site.Values, err error) {
	for _, ref := range r.ValuesFrom {
		ref.Namespace = o.Namespace
		text, found, err := ref.read(s, o.Origin)
		switch {
		case err != nil || !found:
		case ref.TargetPath != "":
			values.Merge(r.Values)
			err = ref.set(&values, text)
		case site.IsWhollyUnknown(text):
			s.WarnUnseen(o.Origin, ref.DataRef)
		default:
			err = values.MergeYAML(ref.key()+" of its "+ref.Ref().String(), []byte(text))
		}
		if err != nil {
			return values, err
		}
	}
	values.Merge(r.Values)
	return values, nil
}

func (v valuesRef) key() string { return cmp.Or(v.ValuesKey, "values.yaml") }

// read returns the text under the key, which for a Secret may be a placeholder.
func (v valuesRef) read(s *site.Scope, at site.Origin) (text string, found bool, err error) {
	unknown := site.Unknown(cmp.Or(v.ValuesKey, v.Name))
	if given := s.Fill(unknown); given != unknown && v.TargetPath != "" {
		return given, true, nil
	}
	o, err := s.FindData(at, v.DataRef)
	if o == nil {
		return unknown, v.IsSecret(), err
	}
	text, found = o.Data()[v.key()]
	if !found && !v.Optional {
		s.Unresolved(at, problem.New("", "its %s has no key %s", v.Ref(), v.key()).Fix("add it, or correct valuesKey"))
	}
	if text == site.Unknown(v.key()) {
		return unknown, true, nil
	}
	return text, found, nil
}

// set is --set, or --set-string for a text in quotes.
func (v valuesRef) set(values *site.Values, text string) error {
	switch {
	case v.Literal:
		return values.SetLiteral(v.TargetPath, text)
	case enclosed(text, `"`), enclosed(text, `'`):
		return values.Set(v.TargetPath, strings.Trim(text, `"'`), true)
	}
	return values.Set(v.TargetPath, text, false)
}

func enclosed(text, quote string) bool {
	return strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote)
}
