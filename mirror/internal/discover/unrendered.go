package discover

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/mirror/internal/discover/operators"
	"github.com/atoll/atoll/mirror/internal/discover/render"
	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// scanUnrendered takes the images that no render shows from the user's templates and from the
// operators' data, and notes what is left.
func (s *chartScan) scanUnrendered(chart *render.Chart, extraImages []string) error {
	parts, err := chart.Parts()
	if err != nil {
		return err
	}
	s.scanner.UseValues(chart.Given())
	for i, template := range extraImages {
		from := fmt.Sprintf("extraImages[%d]", i)
		if err := s.scanSnippet(chart, parts[0], template, Pod, from); err != nil {
			return fmt.Errorf("%s: %w; correct that template, or give the value that it reads", from, err)
		}
	}
	unknown := s.installed.Controllers(unitsOf(parts))
	for _, part := range parts {
		if operator, known := operators.OfChart(identify(part)); known {
			s.scanOperator(chart, part, operator)
		} else if slices.ContainsFunc(unknown, func(c operators.Controller) bool { return c.Unit == part.Path }) {
			s.unseen.suspect("what its controller creates for custom resources" + subchartSuffix(part))
		}
	}
	return nil
}

func (s *chartScan) scanSnippet(chart *render.Chart, part render.Part, template string, kind Kind, from string) error {
	printed, err := chart.RunSnippet(part, template)
	if err != nil {
		return err
	}
	return s.scanner.Named(template, printed, kind, from)
}

// subchartSuffix ends a phrase about a part.
func subchartSuffix(part render.Part) string {
	if !strings.Contains(part.Path, "/") {
		return ""
	}
	return " (subchart " + path.Base(part.Path) + ")"
}

func identify(part render.Part) operators.Chart {
	metadata := part.Metadata()
	return operators.Chart{
		Name:     metadata.Name,
		Version:  metadata.Version,
		Links:    append([]string{metadata.Home}, metadata.Sources...),
		Mentions: part.Mentions,
	}
}

// unitsOf counts the CRDs that values have turned off, since the user then installs them apart.
func unitsOf(parts []render.Part) (units []operators.Unit) {
	for _, part := range parts {
		units = append(units, operators.Unit{Path: part.Path, HasCRDs: part.Mentions("\nkind: CustomResourceDefinition")})
	}
	return units
}

// scanOperator fails no chart: the data may be out of date, and then leaves the user with the warning.
func (s *chartScan) scanOperator(chart *render.Chart, part render.Part, operator operators.Operator) {
	version := part.Metadata().Version
	from := "Atoll's data on " + operator.Name + " for " + part.Path
	for _, image := range operator.Images {
		if !image.Versions.Admits(version) {
			continue
		}
		if err := s.scanSnippet(chart, part, image.Template, Referenced, from); err != nil {
			s.unseen.suspect("those that Atoll's data on " + operator.Name + " cannot work out for this version and these values" + subchartSuffix(part))
		}
	}
	for _, name := range operator.NotImages {
		if name.Versions.Admits(version) {
			printed, _ := chart.RunSnippet(part, name.Template) // a name that stays costs only a warning
			s.notImages = append(s.notImages, strings.Fields(printed)...)
		}
	}
	for _, unseen := range operator.Starts {
		if !unseen.Versions.Admits(version) {
			continue
		}
		holds, err := chart.RunSnippet(part, unseen.Condition())
		switch {
		case err != nil:
			s.unseen.suspect(unseen.What + subchartSuffix(part))
		case holds != "":
			s.unseen.add(unseen.What + subchartSuffix(part))
		}
	}
}

// images returns what was found, less the names that an operator completes before it pulls them.
func (s *chartScan) images() []Image {
	return slices.DeleteFunc(s.scanner.Images(), func(image Image) bool {
		return image.Kind != Pod && slices.Contains(s.notImages, image.Image)
	})
}

func (s *chartScan) noteObject(object scan.Object) {
	if object.Strongest == Pod {
		s.installed.Note(object)
	}
	err := scanResource(s.scanner, object, object.Kind()+" in "+object.Source)
	if err != nil && !object.Fragment {
		s.unseen.suspect("that of its " + object.Kind() + ", whose fields do not tell it")
	}
}

// scanResource takes the images that an operator works out from a custom resource.
func scanResource(scanner *scan.Scanner, object scan.Object, where string) error {
	for _, template := range operators.OfResource(object.Group(), object.Kind()) {
		printed, err := template.Run(object.Fields)
		if err == nil {
			err = scanner.Named("", printed, Referenced, "Atoll's data on "+where)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
