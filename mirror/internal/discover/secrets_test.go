package discover

import (
	"strings"
	"testing"
)

func TestErrorsSayWhereAndWhyAndRepeatNoValue(t *testing.T) {
	const where = "app/templates/t.yaml:1"
	for name, tt := range map[string]struct{ template, value, want string }{
		"fail":              {`{{ fail (printf "%s is weak" .Values.v) }}`, "hunter2", "(" + where + ": *** is weak)"},
		"fail, with a part": {`{{ fail (trunc 6 .Values.v | printf "%s is weak") }}`, "hunter2", "(" + where + ": *** is weak)"},
		"required":          {`{{ required (print "no peer of " .Values.v) .Values.peer }}`, "hunter2", "(" + where + ": no peer of ***)"},
		"range":             {`{{ range .Values.v }}{{ end }}`, "hunter2", where + ":16 does not render at <.Values.v>: range can't iterate over ***;"},
		"a function":        {`{{ mustRegexMatch .Values.v "" }}`, "(hunter2", "error parsing regexp: missing closing ): `***`"},
		"tpl, parsing":      {`{{ tpl .Values.v . }}`, "'{{ hunter2 }}'", `function "***" not defined`},
		"tpl, running":      {`{{ tpl .Values.v . }}`, "'hunter2 {{ .Values.hunter3.x }}'", "nil pointer evaluating interface"},
		"a manifest":        {`a: {{ .Values.v }}`, "'*hunter2'", "t.yaml is not a valid manifest, so Helm would refuse it too (error converting YAML to JSON: yaml: unknown anchor '***'"},
		"the values":        {``, "!!int hunter2", "cannot decode !!str *** as a !!int"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := Images(t.Context(), pack(t, template(tt.template)), values("v: "+tt.value))
			if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "hunter") {
				t.Errorf("got %v, want it to say %q and no value", err, tt.want)
			}
		})
	}
}

func TestAValueThatIsNoSectionOfASubchartIsNotRepeated(t *testing.T) {
	for _, more := range []string{"", "dependencies: [{name: db, version: 1.x}]"} {
		chart := files{"Chart.yaml": metadata("app", more), "charts/db/Chart.yaml": metadata("db", "")}
		_, err := Images(t.Context(), pack(t, chart), values("db: hunter2"))
		if err == nil || !strings.Contains(err.Error(), "type mismatch on db") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v, want it to name db and no value", err)
		}
	}
}

func TestALoginAmongAChartsOwnValuesIsNoImage(t *testing.T) {
	chart := files{"values.yaml": "login: bob:hunter2", "templates/t.yaml": "IMAGE_SOURCE: {{ .Values.login }}"}
	if got, err := Images(t.Context(), pack(t, chart), Inputs{}); err != nil || len(got.Images) > 0 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAPanicRepeatsNoValue(t *testing.T) {
	crash := recovering(func(req request, _ func()) (Result, error) { panic("invalid value " + string(req.Values[0])) })
	_, err := crash(request{Inputs: values("hunter2")}, nil)
	if want := "rendering crashed (invalid value ***); " + (Inputs{}).listByHand(); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestThePlaceholderOfAnUnknownValueShowsInAPodsImage(t *testing.T) {
	const unknown = "atoll-unknown-db-key-x"
	chart := template(pod("quay.io/a/b:{{ .Values.token }}") + pod("{{ .Values.broken }}"))
	got, err := Images(t.Context(), pack(t, chart), values("{token: "+unknown+", password: unknown, broken: hunter2@"+unknown+"}"))
	if err != nil || len(got.Images) != 1 || got.Images[0].Image != "quay.io/a/b:"+unknown {
		t.Errorf("got %v, %v", got.Images, err)
	}
	if want := `"***` + unknown + `" is not an image reference`; len(got.Warnings) != 1 || !strings.HasPrefix(got.Warnings[0], want) {
		t.Errorf("got %q, want %s", got.Warnings, want)
	}
}
