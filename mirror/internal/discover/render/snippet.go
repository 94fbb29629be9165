package render

import (
	"errors"
	"fmt"
	"strings"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
)

// RunSnippet runs text as a template of one part, in the first install that has rendered. Its error repeats no value.
func (c *Chart) RunSnippet(part Part, text string) (string, error) {
	values, err := c.coalesced()
	if err != nil {
		return "", err
	}
	printed, err := c.templates.RunSnippet(text, part.chart, engine.Input{
		Values:       values,
		Release:      c.install.Release,
		Capabilities: c.install.Capabilities,
	})
	if err != nil {
		return "", c.explainSnippet(text, err)
	}
	return printed, nil
}

// explainSnippet shows an action only if it is the snippet's own, since tpl makes actions of values.
func (c *Chart) explainSnippet(text string, err error) error {
	_, isMissing := errors.AsType[engine.Missing](err)
	m := faultPattern.FindStringSubmatch(err.Error())
	switch {
	case isMissing, errors.Is(err, engine.ErrEmpty):
		return err
	case m == nil || !strings.Contains(text, m[1]):
		return errors.New(c.given.Hide(err.Error()))
	case absencePattern.MatchString(m[2]):
		return engine.Missing(m[1])
	}
	return fmt.Errorf("{{ %s }} fails: %s", m[1], c.given.Hide(m[2]))
}
