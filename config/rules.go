package config

// Rule is one entry of auth.rules. Whoever may push may also pull.
type Rule struct {
	Pull, Push UserList
	// MatchesAll means that its pattern matches every name.
	MatchesAll bool

	match repoPattern
}

// RuleFor returns the index of the first of auth.rules that matches repo, or else their number.
func (c *Config) RuleFor(repo string) int {
	names := c.spellings(repo)
	for i, rule := range c.Auth.Rules {
		if rule.match.covers(names) {
			return i
		}
	}
	return len(c.Auth.Rules)
}

// RulesUnder returns every answer that [Config.RuleFor] may give for a name under folder, stored or not.
// The folder "" has all names under it.
func (c *Config) RulesUnder(folder string) (rules []int) {
	child := c.spellings(inside(folder))
	for i, r := range c.Auth.Rules {
		if r.match.anyName(child, mayCover) {
			rules = append(rules, i)
		}
		if c.coversAllUnder(r.match, folder) {
			return rules
		}
	}
	return append(rules, len(c.Auth.Rules))
}

func (c *Config) coversAllUnder(p repoPattern, folder string) bool {
	if p.picksCharacters() && (folder == "" || !p.covers(c.spellings(folder))) {
		return false
	}
	return p.covers(c.spellings(inside(folder))) && p.covers(c.spellings(inside(inside(folder))))
}

// HasRules reports whether rights differ by repository.
func (c *Config) HasRules() bool { return c.Auth != nil && len(c.Auth.Rules) > 0 }

func (a *Auth) rule(v value) error {
	var rule Rule
	err := fields{
		"match": rule.match.decode,
		"pull":  list(a.addTo(&rule.Pull, true)),
		"push":  list(a.addTo(&rule.Push, false)),
	}.decode(v)
	if err != nil {
		return err
	}
	if rule.match.text == "" {
		return v.errorf(`a rule needs match, like {match: "team-a/**", pull: [ann], push: [ann]}`)
	}
	a.Rules = append(a.Rules, rule)
	return nil
}

func (c *Config) checkRules() error {
	if c.Auth == nil {
		return nil
	}
	var patterns []repoPattern
	for i, rule := range c.Auth.Rules {
		c.Auth.Rules[i].MatchesAll = c.coversAllUnder(rule.match, "")
		patterns = append(patterns, rule.match)
	}
	return c.checkShadowed("rules", patterns)
}
