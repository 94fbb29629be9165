package discover

import (
	"cmp"
	"context"
	_ "crypto/sha256" // go-digest offers only the algorithms that are linked in
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror/internal/discover/given"
	"github.com/atoll/atoll/mirror/internal/discover/operators"
	"github.com/atoll/atoll/mirror/internal/discover/render"
	"github.com/atoll/atoll/mirror/internal/discover/sandbox"
	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// defaultKubeVersion is the Kubernetes version that charts are rendered for by default.
const defaultKubeVersion = "1.34"

// RulesVersion is part of every [Key]. Raise it with any change, here or in Helm,
// that can alter a result.
const RulesVersion = 13

const (
	maxInput  = 64 << 20         // the archive, subcharts, values and overlays together
	maxCPU    = 15 * time.Second // for each render
	maxWall   = 2 * time.Minute
	maxMemory = 512 << 20
	maxStack  = 32 << 20
	maxResult = 16 << 20
)

// Kind says how surely a chart needs an image.
type Kind = scan.Kind

// The kinds, strongest first.
const (
	Pod        = scan.Pod        // a rendered pod spec names it
	Referenced = scan.Referenced // named elsewhere in the rendered output
	Optional   = scan.Optional   // named only in values or annotations
)

// NoReference is in the warning for a pod's image that cannot be parsed.
const NoReference = scan.NoReference

// Unknown returns the placeholder for a value that cannot be had.
func Unknown(name string) string { return given.Unknown(name) }

// Image is an image's full reference, its strongest kind, and where that was found.
type Image = scan.Image

// Install is a rendered object that installs others, or that such an object may refer to.
type Install = scan.Install

// ValuesFile is a file inside a chart that has values.
type ValuesFile = render.ValuesFile

// Inputs is what decides a chart's images, besides the chart.
type Inputs struct {
	// Values are YAML documents, merged in order as helm -f does.
	Values [][]byte
	// ValuesFiles are those of the chart's own files that are values too.
	ValuesFiles []ValuesFile
	// Overlays are kustomizations that name no file. They change the rendered objects, one after the other.
	Overlays [][]byte
	// KubeVersion is like "1.34" or "v1.34.2". Empty means defaultKubeVersion.
	KubeVersion string
	// Namespace is where the chart is installed. Empty means default, and any other that the chart tells apart.
	Namespace string
	// Release is the release's name. Empty means release-name, or another if the chart refuses that.
	Release string
	// Subcharts are archives of the chart's dependencies at any depth, used for those that are not vendored.
	Subcharts [][]byte
	// Hosts are known to be registries, so a reference to one is an image even in a Secret.
	Hosts []string
	// Incomplete means that the cluster may add values, so one that the chart misses gets a placeholder.
	Incomplete bool
	// Vars stand in place of the placeholders that show their names.
	Vars map[string]string
	// ExtraImages are templates over .Chart and .Values, for images that pods of the install need too.
	ExtraImages []string
}

// Result is what a chart needs.
type Result struct {
	Images   []Image   `json:"images"` // one entry per image, sorted by reference
	Warnings []string  `json:"warnings,omitempty"`
	Installs []Install `json:"installs,omitempty"` // they may hold secrets
	// Unseen, if set, says what the chart starts or may start whose images no render shows.
	Unseen string `json:"unseen,omitempty"`
}

// Key identifies the result for a chart digest and inputs under the present rules.
func Key(archive digest.Digest, in Inputs) digest.Digest {
	key := digest.SHA256.Digester()
	fmt.Fprintf(key.Hash(), "rules %d\nchart %q\nkube %q\n", RulesVersion, archive, cmp.Or(in.KubeVersion, defaultKubeVersion))
	fmt.Fprintf(key.Hash(), "namespace %q\nrelease %q\n", in.Namespace, in.Release)
	fmt.Fprintf(key.Hash(), "hosts %q\n", in.Hosts)
	fmt.Fprintf(key.Hash(), "incomplete %t %q\n", in.Incomplete, in.Vars)
	fmt.Fprintf(key.Hash(), "operators %s\nextra %q\n", operators.Digest(), in.ExtraImages)
	for _, values := range in.Values {
		fmt.Fprintln(key.Hash(), "values", digest.FromBytes(values))
	}
	for _, file := range in.ValuesFiles {
		fmt.Fprintf(key.Hash(), "file %q %d %t %t\n", file.Name, file.Before, file.Default, file.Optional)
	}
	for _, overlay := range in.Overlays {
		fmt.Fprintln(key.Hash(), "overlay", digest.FromBytes(overlay))
	}
	for _, subchart := range in.Subcharts {
		fmt.Fprintln(key.Hash(), "subchart", digest.FromBytes(subchart))
	}
	return key.Digest()
}

// Images renders a chart archive in a child process of its own, and returns what it needs.
// Its errors do not name the chart, which the caller knows better.
func Images(ctx context.Context, archive []byte, in Inputs) (Result, error) {
	return Series{}.Images(ctx, archive, in)
}

// Series is the renders of one chart. Those that wait at the same time take turns in one child
// process, which starts, unpacks and parses only once. The zero Series shares no child.
type Series struct{ archive digest.Digest }

// Expect says that the chart with this digest is about to be rendered. Call done once it has been.
func Expect(archive digest.Digest) (series Series, done func()) {
	return Series{archive}, job.Expect(archive.String())
}

// Images is [Images] in a child that an earlier render of the series may have left.
func (s Series) Images(ctx context.Context, archive []byte, in Inputs) (Result, error) {
	return s.run(ctx, request{archive, in}, sandbox.Limits{
		CPU:    maxCPU,
		Wall:   maxWall,
		Memory: maxMemory,
		Stack:  maxStack,
		Output: maxResult,
	})
}

func (s Series) run(ctx context.Context, req request, limits sandbox.Limits) (Result, error) {
	if req.size() > maxInput {
		return Result{}, fmt.Errorf("the chart, its dependencies and its values pass the input limit of %s; %s", humanize.IBytes(maxInput), req.listByHand())
	}
	result, err := job.Run(ctx, s.archive.String(), limits, req)
	if limit, ok := errors.AsType[*sandbox.LimitError](err); ok {
		return Result{}, fmt.Errorf("rendering %w; look for a template that never ends, or %s", limit, req.listByHand())
	}
	return result, err
}
