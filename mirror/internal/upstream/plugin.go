package upstream

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/atoll/atoll/config/command"
	"github.com/atoll/atoll/mirror/internal/upstream/helm"
	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

// maxPluginOutput bounds one run of a plugin, which says no size beforehand.
const maxPluginOutput = 512 << 20

// getByPlugin streams a downloader plugin's output. A plugin has no way to say that a
// file does not exist, so none of its failures is [ErrNotFound].
func (p *Pool) getByPlugin(ctx context.Context, t target, subject string) (*Response, error) {
	plugin, err := p.pluginFor(ctx, t)
	if err != nil {
		return nil, about(subject, err)
	}
	l, err := p.login(ctx, t, false, nil)
	if err != nil {
		return nil, about(subject, err)
	}
	body, err := p.runPlugin(ctx, plugin, t, l, subject)
	// Nor can it say that its password was refused.
	if err != nil {
		if changed, _ := p.changedLogin(ctx, t, false, l); changed != nil {
			body, err = p.runPlugin(ctx, plugin, t, changed, subject)
		}
	}
	if err != nil {
		return nil, err
	}
	return &Response{Body: body, Size: -1}, nil
}

func (p *Pool) pluginFor(ctx context.Context, t target) (helm.Plugin, error) {
	if t.access == Anonymous {
		return helm.Plugin{}, failf("it takes a Helm plugin, and an anonymous fetch runs none").fix("list the chart under charts")
	}
	plugin, err := helm.FindPlugin(t.url.Scheme)
	if err != nil {
		return helm.Plugin{}, failf("%v", err)
	}
	return plugin, p.checkIndirect(ctx, t)
}

// runPlugin waits for the first byte, since most failures come before it.
func (p *Pool) runPlugin(ctx context.Context, plugin helm.Plugin, t target, l *login, subject string) (io.ReadCloser, error) {
	repo := helm.Repository{
		Username: l.Username,
		Password: l.Password,
		CAFile:   t.tls.caFile,
		CertFile: t.tls.certFile,
		KeyFile:  t.tls.keyFile,
	}
	run := command.Command{
		Args:      plugin.Args(t.url.String(), repo),
		Env:       plugin.Env(repo),
		Timeout:   p.options.PluginTimeout,
		MaxOutput: maxPluginOutput,
	}
	output := &pluginOutput{
		name:    plugin.Name,
		subject: subject,
		secrets: slices.Concat(l.Secrets(), redact.InURL(t.url), redact.InEnvironment(run.Env)),
	}

	end, err := t.calls.Begin(t.host)
	if err != nil {
		return nil, about(subject, err)
	}
	release, err := p.slotsOf(t).transfer(ctx)
	if err != nil {
		end()
		return nil, about(subject, err)
	}
	stdout, err := run.Start(ctx)
	if err != nil {
		release()
		end()
		return nil, about(subject, output.explain(err))
	}
	output.stdout = stdout
	output.stop = sync.OnceFunc(func() {
		stdout.Close()
		release()
		end()
	})
	body := bufio.NewReader(output)
	if _, err := body.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return readCloser{body, output}, nil
}

// pluginOutput is a plugin's stdout, which ends with an error if the plugin fails.
type pluginOutput struct {
	name, subject string
	secrets       []string
	stdout        io.Reader
	stop          func()
}

func (o *pluginOutput) Read(b []byte) (int, error) {
	n, err := o.stdout.Read(b)
	if err == nil {
		return n, nil
	}
	o.stop()
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, about(o.subject, o.explain(err))
}

func (o *pluginOutput) Close() error {
	o.stop()
	return nil
}

func (o *pluginOutput) explain(err error) error {
	for _, ended := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, ended) {
			return ended
		}
	}
	f := failf("the Helm plugin %s %v", o.name, err)
	if failed, ok := errors.AsType[*command.Error](err); ok && failed.Stderr != "" {
		f.problem += ": " + redact.Text(failed.Stderr, o.secrets...)
	}
	if errors.Is(err, command.ErrTimeout) {
		return f.withAttempts(attemptsLater)
	}
	return f
}
