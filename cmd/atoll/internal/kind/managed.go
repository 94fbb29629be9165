package kind

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/config"
)

const (
	// managedLabel holds the managedContainer that a container was made from, as JSON.
	managedLabel  = "atoll.kind"
	managedFormat = 1

	defaultPort = 5000
)

// managedContainer is all that decides how this command's own container runs.
type managedContainer struct {
	Format    int      `json:"format"`
	Image     string   `json:"image"` // the user's; "" is one made from the binary
	Port      int      `json:"port"`
	Config    string   `json:"config"`    // on the host; "" for the defaults
	Variables []string `json:"variables"` // those that passwordEnv names, and the proxy's

	name     string
	runs     string   // the image's name or ID
	env      []string // the variables with their values
	networks []string
}

func (c *container) isManaged() bool { return c.Config.Labels[managedLabel] != "" }

func (c *container) managedSpec() (managedContainer, error) {
	spec := managedContainer{name: c.Name, runs: c.Image, networks: slices.Sorted(maps.Keys(c.NetworkSettings.Networks))}
	if json.Unmarshal([]byte(c.Config.Labels[managedLabel]), &spec) != nil || spec.Format != managedFormat {
		return spec, fmt.Errorf("container %s was made by another version of Atoll; use that one, or run docker rm --force %[1]s, which keeps its data", c.Name)
	}
	for _, name := range spec.Variables {
		spec.env = append(spec.env, name+"="+c.getenv(name))
	}
	return spec, nil
}

func volumeOf(container string) string { return container + "-kind" }

// ensureManaged starts this command's own container, or replaces one that differs from what is asked for.
func (r *run) ensureManaged(ctx context.Context, all []container, existing *container, network string) (site setup.Site, err error) {
	last := managedContainer{Port: defaultPort}
	if existing != nil {
		last, err = existing.managedSpec()
		if err != nil {
			return site, err
		}
	}
	cfg := r.opts.Config
	if cfg == nil {
		cfg, err = config.Load(last.Config)
		if err != nil {
			return site, err
		}
	}
	next := managedContainer{
		Format: managedFormat, Image: cmp.Or(r.opts.Image, last.Image), Port: cmp.Or(r.opts.Port, last.Port), Config: cfg.File,
		name: r.Container, networks: last.networks,
	}
	if !slices.Contains(next.networks, network) {
		next.networks = append(slices.Clone(next.networks), network)
	}
	next.passProxy()
	r.passLogins(&next, cfg, existing)
	r.Host = "localhost:" + strconv.Itoa(next.Port)
	site = setup.Describe(cfg, nil, setup.Holdings{})
	site.Addresses = nil // the config's may be the host's, and the nodes know the container's

	if existing == nil || !existing.running() || next.Port != last.Port {
		if err := checkPort(next.Port); err != nil {
			return site, err
		}
	}
	next.runs, err = r.ensureImage(ctx, next.Image)
	if err != nil {
		return site, err
	}
	switch {
	case existing == nil:
		what := fmt.Sprintf("start container %s on %s, with its data in the volume %s", next.name, r.Host, volumeOf(next.name))
		return site, r.change(what+r.describeProxy(last, next), func() error { return next.start(ctx) })
	case existing.running() && next.sameSettings(last) && imageID(ctx, next.runs) == existing.Image:
		if _, err := r.readStatus(ctx); err != nil {
			return site, err
		}
		return site, r.connect(ctx, existing, network)
	}
	if err := r.replace(ctx, existing, last, next); err != nil {
		return site, err
	}
	return site, r.pruneImages(ctx, all, next.runs)
}

func (c managedContainer) sameSettings(other managedContainer) bool {
	return c.Image == other.Image && c.Port == other.Port && c.Config == other.Config && slices.Equal(c.env, other.env)
}

// passLogins hands on the variables that the config names, and warns of logins that will not work.
func (r *run) passLogins(next *managedContainer, cfg *config.Config, existing *container) {
	for _, host := range slices.Sorted(maps.Keys(cfg.Upstreams)) {
		login := cfg.Upstreams[host].Credentials
		if next.Image == "" && (login.Docker || login.Exec != nil) {
			r.warn("the login for %s needs a program or a file that Atoll's image lacks; use passwordFile, or name a derived image with --image", host)
		}
		if name := login.Password.Env; name != "" && !slices.Contains(next.Variables, name) {
			value := os.Getenv(name)
			if value == "" && existing != nil {
				value = existing.getenv(name)
			}
			if value == "" {
				r.warn("%s, the password for %s, is not set; export it and run this again", name, host)
			}
			next.Variables = append(next.Variables, name)
			next.env = append(next.env, name+"="+value)
		}
	}
}

// replace puts the last container back if the next does not come up.
func (r *run) replace(ctx context.Context, existing *container, last, next managedContainer) error {
	if next.Port != last.Port {
		r.warn("any other cluster that uses container %s still publishes port %d; run this for each", next.name, last.Port)
	}
	what := fmt.Sprintf("replace container %s, keeping its data", next.name)
	return r.change(what+r.describeProxy(last, next), func() error {
		// The last one may be running on a config that is gone, and then could not be put back.
		if err := next.checkConfig(ctx); err != nil {
			return fmt.Errorf("%w; the last container is left as it is", err)
		}
		if err := removeContainer(ctx, existing.Name); err != nil {
			return err
		}
		err := next.start(ctx)
		if err == nil || !existing.running() {
			return err
		}
		if lastErr := last.start(context.WithoutCancel(ctx)); lastErr != nil {
			return fmt.Errorf("%w; the last container did not come back either: %w", err, lastErr)
		}
		return fmt.Errorf("%w; the last container runs again", err)
	})
}
