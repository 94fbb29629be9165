package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// Need is a chart's dependency on a chart in another repository.
type Need struct {
	ChartName

	// Version is the one that the lock pins, else the vendored one, else "".
	Version string

	// Constraint is the range that the chart declares.
	Constraint string

	// Vendored means that the chart carries a copy of Version.
	Vendored bool

	// Optional means that Helm installs the chart without fetching it.
	Optional bool
}

// Declared returns the record of the need, before a version has been found for it.
func (n Need) Declared() store.Dependency {
	return store.Dependency{
		Repository: n.Repo.String(),
		Name:       n.Name,
		Version:    cmp.Or(n.Version, n.Constraint),
		Stored:     n.Stored(),
	}
}

// Wanted returns the versions that would do, of which the first selected is taken.
func (n Need) Wanted() (config.Versions, error) {
	return config.ParseVersions(cmp.Or(n.Version, n.Constraint, "*"))
}

// helm2Aliases are the repositories that Helm 2 knew without being told.
var helm2Aliases = map[string]string{
	"stable":    "https://charts.helm.sh/stable",
	"incubator": "https://charts.helm.sh/incubator",
}

// needResolver finds the repositories of one chart's dependencies.
type needResolver struct {
	cfg *config.Config

	// askHelm lets the repositories that the user has added to Helm explain an alias.
	askHelm bool

	// aliases holds what each alias stands for. Those given at the start keep their
	// meaning, since a stored chart's variants were made with it.
	aliases map[string]string

	warnings []error
}

// resolve returns the needs of a chart from the host namedBy.
func (r *needResolver) resolve(declared []chartfile.Need, namedBy string) ([]Need, error) {
	var needs []Need
	for _, d := range declared {
		name, err := r.name(d)
		switch {
		case err == nil:
			name.NamedBy = namedBy
			needs = append(needs, Need{
				ChartName:  name,
				Version:    d.Version,
				Constraint: d.Constraint,
				Vendored:   d.Vendored,
				Optional:   d.Optional,
			})
		case d.Vendored || d.Optional:
			r.warnings = append(r.warnings, fmt.Errorf("dependency %s is not mirrored, so only its vendored copy works: %w", d.Name, err))
		default:
			return nil, fmt.Errorf("dependency %s: %w", d.Name, err)
		}
	}
	return needs, nil
}

func (r *needResolver) name(d chartfile.Need) (ChartName, error) {
	repo, err := r.repository(d)
	if err != nil {
		return ChartName{}, err
	}
	repo, derived := DependencyUpstream(r.cfg, repo)
	name := ChartName{Chart: r.cfg.Names().Chart(repo, d.Name), Derived: derived}
	if !naming.Valid(name.Stored()) || naming.Segment(d.Name) == "" {
		return ChartName{}, errors.New("it has no name that OCI allows")
	}
	return name, nil
}

func (r *needResolver) repository(d chartfile.Need) (naming.ChartRepo, error) {
	name, ok := chartfile.AliasName(d.Repository)
	if !ok {
		return naming.ParseChartRepo(d.Repository)
	}
	repo, err := r.alias(name, d.LockedRepository)
	meant, _ := DependencyUpstream(r.cfg, repo) // what is stored must not depend on an address
	// What was stored has no token, so the present spelling is the better one while it means the same.
	if known, ok := r.aliases[d.Repository]; ok && (err != nil || meant.String() != known) {
		return naming.ParseChartRepo(known)
	}
	if err == nil {
		aliases := map[string]string{d.Repository: meant.String()}
		maps.Copy(aliases, r.aliases)
		r.aliases = aliases
	}
	return repo, err
}

// alias returns what "@name" stands for. The lock's URL comes first, since it is what
// the chart's author meant and what Helm builds from.
func (r *needResolver) alias(name, locked string) (naming.ChartRepo, error) {
	if repo, err := naming.ParseChartRepo(locked); err == nil {
		return repo, nil
	}
	if repo, ok := r.cfg.Aliases[name]; ok {
		return repo, nil
	}
	var added map[string]string
	if r.askHelm {
		var err error
		added, err = upstream.HelmRepositories()
		if err != nil {
			return naming.ChartRepo{}, err
		}
	}
	if known := cmp.Or(added[name], helm2Aliases[name]); known != "" {
		return naming.ParseChartRepo(known)
	}
	return naming.ChartRepo{}, problem.New("", "nothing says what the repository @%s is", name).Fix("add %s with its URL to aliases in the config", name)
}
