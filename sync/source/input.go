package source

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/command"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/search"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// The limits of a source's command.
const (
	commandTimeout   = 10 * time.Minute
	maxCommandOutput = 16 << 20
)

// Input is a source, and where it was named.
type Input struct {
	config.Source
	// Dir is the config's folder, or the working folder of a command. Messages call it Shown.
	Dir, Shown string

	// Text, if not nil, came on standard input, and stands in place of any files.
	Text []byte
	// Chart, if set, is an entry under charts that has a path.
	Chart *config.Chart

	unlisted   bool
	listedPart string
	// output is shared by the copies of an input, so that its command runs once for all their readings.
	output *commandOutput
}

type commandOutput struct {
	once sync.Once
	text []byte
	err  error
}

// Inputs returns the sources and the local charts of a config.
func Inputs(cfg *config.Config) (inputs []Input) {
	in := func(source config.Source) Input {
		return Input{Source: source, Dir: filepath.Dir(cfg.File), Shown: filepath.Dir(source.Position.File), output: &commandOutput{}}
	}
	for _, source := range cfg.Sources {
		inputs = append(inputs, in(source))
	}
	for _, chart := range cfg.LocalCharts {
		input := in(config.Source{Position: chart.Position, Path: chart.Path, Skip: chart.Skip, Template: chart.Inherited()})
		input.Chart = &chart
		inputs = append(inputs, input)
	}
	return inputs
}

// Unlisted returns the input for a question about other sources, which may refer to its objects. What it names itself is left out.
// listedPart is the [Input.NameOf] what the question is about, if that lies in this input, or else "".
func (in Input) Unlisted(listedPart string) Input {
	in.unlisted = true
	in.listedPart = listedPart
	return in
}

// NameOf returns the name of an absolute path within the input, by whichever links either is spelled. Only a source on this machine holds any.
func (in Input) NameOf(path string) (name string, holds bool) {
	if in.Git != "" || in.Path == "" || in.Chart != nil {
		return "", false
	}
	name = relative(realPath(in.Path), realPath(path))
	return name, filepath.IsLocal(name)
}

func (r *Reading) scope(ctx context.Context, in Input, checkout site.Checkout) *site.Scope {
	if in.unlisted {
		return r.site.UnlistedScope(ctx, in.Source, checkout, in.listedPart)
	}
	return r.site.Scope(ctx, in.Source, checkout)
}

func (r *Reading) open(ctx context.Context, in Input) {
	var err error
	switch {
	case in.Text != nil:
		err = r.openText(ctx, in, "stdin", in.Text)
	case len(in.Exec) > 0:
		err = r.openCommand(ctx, in)
	case in.Git != "":
		err = r.openGit(ctx, in)
	default:
		err = r.openPath(ctx, in)
	}
	if err != nil {
		r.scope(ctx, in, site.Checkout{}).Unresolved(site.Origin{Position: in.Position}, err)
	}
}

func (r *Reading) openCommand(ctx context.Context, in Input) error {
	// Its arguments and its stderr may hold secrets.
	name := filepath.Base(in.Exec[0])
	output := in.output
	output.once.Do(func() {
		output.text, output.err = command.Command{Args: in.Exec, Dir: in.Dir, Timeout: commandTimeout, MaxOutput: maxCommandOutput}.Output(ctx)
	})
	if output.err != nil {
		return problem.New("", "the command %s %w", name, output.err).Fix("run it in the config's folder to see why")
	}
	return r.openText(ctx, in, "output of "+name+" at "+in.Position.String(), output.text)
}

func (r *Reading) openText(ctx context.Context, in Input, name string, content []byte) error {
	text, err := config.DecodeText(name, bytes.NewReader(content))
	if err != nil {
		return err
	}
	in.Path = in.Dir
	if in.Root != "" && !holds(realPath(in.Root), realPath(in.Dir)) {
		in.Path = in.Root
	}
	checkout, _, err := r.checkout(in)
	if err != nil {
		return err
	}
	search.ReadText(r.scope(ctx, in, checkout), text, site.Origin{Position: config.Position{File: name}}, checkout.Start)
	return nil
}

func (r *Reading) openGit(ctx context.Context, in Input) error {
	at := site.Origin{Position: in.Position}
	top, err := r.scope(ctx, in, site.Checkout{}).OwnGit(at, mirror.GitRef{URL: in.Git, Name: in.Ref})
	if err != nil {
		return err
	}
	return r.search(ctx, in, site.Checkout{Start: top.Join(in.Path), Top: top, URLs: []string{in.Git}}, true)
}

func (r *Reading) openPath(ctx context.Context, in Input) error {
	checkout, knowsTop, err := r.checkout(in)
	if err != nil {
		return err
	}
	if in.Chart == nil {
		return r.search(ctx, in, checkout, knowsTop)
	}
	rendering := mirror.Rendering{
		Values:      in.Chart.Values,
		Namespace:   in.Chart.Namespace,
		Release:     in.Chart.Release,
		ExtraImages: in.Chart.ExtraImages,
	}
	scope := r.scope(ctx, in, checkout)
	return scope.AddChart(site.Origin{Position: in.Position}, site.Chart{Local: checkout.Start, Rendering: rendering})
}

func (r *Reading) search(ctx context.Context, in Input, checkout site.Checkout, knowsTop bool) error {
	if _, err := checkout.Start.Stat(); err != nil {
		return err
	}
	found := search.Of(r.scope(ctx, in, checkout), checkout.Start)
	if !knowsTop {
		checkout.Top = found.Top(checkout.Top)
		if found.MissesTop(checkout.Top) {
			r.scope(ctx, in, checkout).Warn(site.Origin{Position: in.Position}, errNoTop(checkout.Top))
		}
	}
	found.Plan(checkout.Top)
	scope := r.scope(ctx, in, checkout)
	found.Read(scope, search.Recordings)
	r.searches = append(r.searches, scopedSearch{Search: found, scope: scope})
	return found.CheckNotEmpty(checkout.Start)
}

func errNoTop(guess tree.Path) error {
	return problem.New("", "it is in no Git checkout, so Flux's paths are taken to start at %s, where none of them leads anywhere", guess).
		Fix("set root, or --root, to the top of the repository")
}

// checkout opens the folder that an input may read. knowsTop is false if neither root nor Git says where that begins.
func (r *Reading) checkout(in Input) (checkout site.Checkout, knowsTop bool, err error) {
	start := realPath(in.Path)
	r.files.starts[in.Path] = start
	dir := start
	if !isFolder(start) {
		dir = filepath.Dir(start)
	}
	gitRoot, urls, err := mirror.GitRemotes(existing(dir))
	if err != nil {
		return checkout, false, err
	}
	root := cmp.Or(in.Root, gitRoot)
	knowsTop = root != ""
	base := realPath(in.Dir)
	switch {
	case knowsTop:
		root = realPath(root)
	case holds(base, dir) && base != filepath.Dir(base):
		root = base
	default:
		root = dir
	}
	if !holds(root, start) {
		return checkout, false, problem.New("", "%s leads to %s, which is outside its root %s", in.Path, start, root).
			Fix("set root to a folder that holds it")
	}
	// A source must not read the logins and keys that Atoll keeps beside it.
	own := slices.DeleteFunc([]string{realPath(r.cfg.File), realPath(r.cfg.Data)}, func(own string) bool {
		return own == "" || holds(own, start)
	})
	folder := tree.NewFolder(root, own...)
	r.files.folders = append(r.files.folders, folder)
	top := tree.Local(folder, base, in.Shown, &r.site.Budget).Root()
	checkout = site.Checkout{Start: top.Join(relative(root, start)), Top: top, URLs: urls}
	if !knowsTop {
		checkout.Top = top.Join(relative(root, dir))
	}
	return checkout, knowsTop, nil
}
