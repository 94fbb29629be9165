package scan

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// place is where the walk stands, and what it has learned on the way there.
type place struct {
	source, object, path string

	kind        Kind     // of an image found here
	podKind     Kind     // of an image found in a pod spec here
	hint        hint     // what the nearest name says
	name        name     // the nearest name
	shared      defaults // the parts of a reference that enclosing settings supply
	nesting     int      // how many strings deep this is
	noBareNames bool     // a lone word is no image: in free text, or in a section that is switched off
	test        bool     // in an object that only helm test creates
	inValues    bool     // in values, which templates may yet alter
	secret      bool     // in a Secret, whose keys are not told either

	inherited  sharedParts  // from the mappings around this place
	otherOwner string       // where the image found here is instead, if a guessed prefix holds
	container  naming.Image // the image of the container that this place is in

	runs     bool           // this is a container's own image, which the kubelet takes as it stands
	guessed  bool           // what is found here was put together from parts that stand apart
	literal  bool           // in values with no chart, which alone could tell what a missing tag stands for
	fragment bool           // in an object from which parts are missing
	pod      map[string]any // the pod spec whose containers or volumes these are
	holder   *Object        // the object around this place, if an installer here would be applied
}

// describe says where a place is. Its names may come from the values.
func (s *Scanner) describe(p place) string {
	if p.object == "" && p.path == "" {
		return p.source
	}
	where := s.values.Hide(p.object + " " + strings.TrimPrefix(p.path, "."))
	if p.source == "" {
		return where
	}
	return where + " in " + p.source
}

// field moves to a named child.
func (p place) field(key string) place {
	if !p.secret {
		p.path += "." + key
	}
	return p.named(key)
}

func (p place) named(key string) place {
	parent := p.name
	p.name = parseName(key)
	p.hint = p.name.hint(parent, p.hint)
	return p
}

// item moves to an element of a list, which goes by its name if it has one.
func (p place) item(i int, value any) place {
	if !p.secret {
		p.path += "[" + cmp.Or(scalar(lookup(value, "name")), strconv.Itoa(i)) + "]"
	}
	return p
}

// child moves to a field of a mapping, which may change the rules there.
func (p place) child(fields map[string]any, key string) place {
	p = p.field(key)
	if isPassive(fields, key) {
		p.holder = nil
	}
	if key == "stringData" { // what a Secret is made from, in values or a custom resource
		return p.inSecret()
	}
	return p
}
