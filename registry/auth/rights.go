package auth

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
)

// Rights are what one user may do under one config. They are safe for concurrent use.
type Rights struct {
	policy *policy
	user   string

	admin, browses bool
	// pulls and pushes have an entry for each of the config's rules, and a last one for the names that none matches.
	pulls, pushes []bool
	pullsAll      bool
}

var unrestricted = &Rights{policy: newPolicy(&config.Config{Auth: &config.Auth{}}), browses: true, pulls: []bool{true}, pushes: []bool{true}, pullsAll: true}

func newRights(p *policy, name string) *Rights {
	auth := p.cfg.Auth
	user, inFile := auth.Users[name]
	r := &Rights{policy: p, user: name, admin: user.Admin || auth.AdminWorkloads.Has(name)}

	// A public issuer gives tokens to everybody, so a workload counts as a user only once the config names it.
	pushesElsewhere := r.admin || user.Push || auth.PushingWorkloads.Has(name)
	pullsElsewhere := pushesElsewhere || inFile || auth.AnonymousPull
	r.browses = pullsElsewhere
	for _, rule := range auth.Rules {
		pushes := r.admin || rule.Push.Has(name)
		r.pushes = append(r.pushes, pushes)
		r.pulls = append(r.pulls, pushes || rule.Pull.Has(name) || rule.Pull.Anonymous)
		r.browses = r.browses || pushes || rule.Pull.Has(name)
	}
	r.pushes = append(r.pushes, pushesElsewhere)
	r.pulls = append(r.pulls, pullsElsewhere)

	r.pullsAll = r.hasAllUnder(Pull, "")
	return r
}

// Anonymous returns the rights that need no login.
func Anonymous(cfg *config.Config) *Rights {
	if cfg.Auth == nil {
		return unrestricted
	}
	return sharedPolicy(cfg).anonymous
}

// MayCopy reports whether all who may pull the repository to may pull from too, so that a copy there tells nobody anything new.
func MayCopy(cfg *config.Config, from, to string) bool {
	if !cfg.HasRules() {
		return true
	}
	p := sharedPolicy(cfg)
	if p.ruleFor(from) == p.ruleFor(to) || p.anonymous.MayPull(from) {
		return true
	}
	gains := func(user string) bool { return p.rightsOf(user).MayPull(to) && !p.rightsOf(user).MayPull(from) }
	// Workloads cannot be listed.
	return len(cfg.Auth.OIDC) == 0 && !gains("") && !slices.ContainsFunc(slices.Collect(maps.Keys(cfg.Auth.Users)), gains)
}

// User returns the caller's name, or "" if it has not logged in.
func (r *Rights) User() string { return r.user }

// Admin reports whether the caller may run admins' actions.
func (r *Rights) Admin() bool { return r.admin }

// KeyUnder is the same for callers who may pull the same under folder, and "" for those who may pull all of it.
func (r *Rights) KeyUnder(folder string) string {
	if r.MayPullAllUnder(folder) {
		return ""
	}
	return fmt.Sprint(slices.DeleteFunc(slices.Clone(r.policy.rulesUnder(folder)), func(rule int) bool { return !r.pulls[rule] }))
}

// MayPull reports whether the caller may know anything of a repository, by its stored name.
func (r *Rights) MayPull(repo string) bool {
	if r.pullsAll {
		return true
	}
	if folder, isIndex := strings.CutSuffix(repo, "/index.yaml"); isIndex && !r.hasAllUnder(Pull, folder) {
		return false // as a plain file it would list all of an upstream's charts
	}
	return r.pulls[r.policy.ruleFor(repo)]
}

// SingledOut reports whether a rule for less than every name decides for repo.
func (r *Rights) SingledOut(repo string) bool {
	rules := r.policy.cfg.Auth.Rules
	i := r.policy.ruleFor(repo)
	return i < len(rules) && !rules[i].MatchesAll
}

// MayPullAll reports whether nothing is kept from the caller.
func (r *Rights) MayPullAll() bool { return r.pullsAll }

// MayPullAllUnder reports whether the caller may pull every name under folder.
func (r *Rights) MayPullAllUnder(folder string) bool {
	return r.pullsAll || r.hasAllUnder(Pull, folder)
}

// MayPullSomeUnder reports whether the caller may pull any name under folder, stored or not.
func (r *Rights) MayPullSomeUnder(folder string) bool { return r.hasSomeUnder(Pull, folder) }

// MayPushSomeUnder is [Rights.MayPullSomeUnder] for a push.
func (r *Rights) MayPushSomeUnder(folder string) bool { return r.hasSomeUnder(Push, folder) }

// Pullable returns those of items whose repositories the caller may pull. It does not change items.
func Pullable[T any](r *Rights, items []T, repo func(T) string) []T {
	if r.pullsAll {
		return items
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !r.MayPull(repo(item)) })
}

func (r *Rights) has(right Right, repo string) bool {
	if right == Pull {
		return r.MayPull(repo)
	}
	return r.pushes[r.policy.ruleFor(repo)]
}

func (r *Rights) byRule(right Right) []bool {
	if right == Pull {
		return r.pulls
	}
	return r.pushes
}

func (r *Rights) hasSomeUnder(right Right, folder string) bool {
	granted := r.byRule(right)
	return slices.ContainsFunc(r.policy.rulesUnder(folder), func(rule int) bool { return granted[rule] })
}

func (r *Rights) hasAllUnder(right Right, folder string) bool {
	granted := r.byRule(right)
	return !slices.ContainsFunc(r.policy.rulesUnder(folder), func(rule int) bool { return !granted[rule] })
}
