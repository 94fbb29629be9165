package signature

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/internal/cache"
	"github.com/atoll/atoll/registry/store"
)

// Bounds of the caches.
const (
	cachedRepositories = 8192
	cachedVerdicts     = 50_000
)

// Policy is the rules of one config. It is safe for concurrent use.
type Policy struct {
	cfg     *config.Config
	tempDir string

	rules  *cache.Cache[string, []*config.SignatureRule]
	checks *cache.Cache[check, outcome]
}

// check is one signature's manifest held to one rule, for a subject. Its outcome never changes.
type check struct {
	rule      *config.SignatureRule
	subject   store.Ref
	signature digest.Digest
}

// outcome has a signer, or else the reasons why there is none.
type outcome struct {
	signer  *graph.Signer
	reasons []string
}

func refused(reason string) outcome { return outcome{reasons: []string{reason}} }

// NewPolicy returns the policy of cfg. Helm's check of a chart needs files, which go into tempDir.
func NewPolicy(cfg *config.Config, tempDir string) *Policy {
	return &Policy{
		cfg: cfg, tempDir: tempDir,
		rules:  cache.New[string](cachedRepositories, cache.One[[]*config.SignatureRule]),
		checks: cache.New[check](cachedVerdicts, cache.One[outcome]),
	}
}

// Applies reports whether any rule is for repo.
func (p *Policy) Applies(repo string) bool { return len(p.RulesOf(repo)) > 0 }

// RulesOf is [config.Config.SignatureRules], remembered.
func (p *Policy) RulesOf(repo string) []*config.SignatureRule {
	if len(p.cfg.Signatures) == 0 || repo == "" {
		return nil
	}
	rules, known := p.rules.Peek(repo)
	if !known {
		rules = p.cfg.SignatureRules(repo)
		p.rules.Put(strings.Clone(repo), rules) // or it would keep a whole request line in memory
	}
	return rules
}

// CheckFile returns an error if a rule is for a plain file, which can have no signature, and the
// config does not pin it instead. content is "" if it is yet to be fetched.
func (p *Policy) CheckFile(name naming.File, content digest.Digest) error {
	rules := p.RulesOf(name.Stored())
	entry, _ := p.cfg.FileAt(name)
	if len(rules) == 0 || entry.Digest != "" && (content == "" || content == entry.Digest) {
		return nil
	}
	return problem.New(problem.Unverified, "%s asks for a signature, which a plain file cannot have", rules[0]).
		Fix("give its sha256 under files, or list it under except in that rule")
}

// verify returns a signer of m for each rule of repo, by the signatures that from has.
// The error is [graph.ErrUnverified] only if all of those could be read.
func (p *Policy) verify(ctx context.Context, repo string, from graph.Repository, m *store.Manifest) ([]graph.Signer, error) {
	if file := m.FileIn(repo); file != nil {
		return nil, p.CheckFile(file.Name, file.Digest)
	}
	var signers []graph.Signer
	for _, rule := range p.RulesOf(repo) {
		s := &search{Policy: p, rule: rule, from: from, repo: repo, subject: m}
		signer, err := s.run(ctx)
		if err != nil {
			return nil, err
		}
		signers = append(signers, signer)
	}
	return signers, nil
}

// unverified returns the error for a manifest that fails a rule.
func unverified(rule *config.SignatureRule, m *store.Manifest, reasons []string) error {
	remedy := "have it signed, add its signer to that rule, or list it under except there"
	if m.ChartProvenance().Digest != "" && len(rule.Keyrings) == 0 {
		remedy = "it has a .prov file, so add its publisher's keyring to that rule"
	}
	reasons = slices.Compact(slices.Sorted(slices.Values(reasons)))
	return problem.New(problem.Unverified, "%s refuses %s: %s", rule, m.Digest, problem.List(reasons)).Fix("%s", remedy)
}

// unchecked returns the error for a manifest whose signatures could not all be read. Only a cause
// that may pass keeps its kind, since any other would be taken for the manifest's own.
func unchecked(rule *config.SignatureRule, cause error) error {
	p := problem.Of(cause).About("")
	if p.Kind == problem.Temporary || p.Kind == problem.Unavailable || errors.Is(cause, context.Canceled) {
		return problem.New("", "its signatures, which %s asks for, could not be read: %w", rule, p)
	}
	return problem.New(problem.Failed, "its signatures, which %s asks for, could not be read: %s", rule, p.Text).Fix("%s", p.Remedy)
}
