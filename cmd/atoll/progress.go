package main

import (
	"io"
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/atoll/atoll/cmd/atoll/internal/batch"
	"github.com/atoll/atoll/sync/report"
)

const (
	// plainInterval is how often a long download is mentioned where there is no terminal.
	plainInterval = 5 * time.Second

	maxBars       = 12
	barLabelWidth = 56
)

// progressWords say what is being done to an item, and what became of it. An empty word is not shown.
type progressWords struct{ working, new, unchanged string }

// progress shows events as bars on a terminal, and as plain lines elsewhere.
type progress struct {
	out   io.Writer
	words progressWords

	screen *mpb.Progress // nil without a terminal
	plain  *batch.Writer // nil with one
	bars   map[string]*mpb.Bar
	told   map[string]time.Time
}

func newProgress(out io.Writer, words progressWords) *progress {
	p := &progress{out: out, words: words, bars: map[string]*mpb.Bar{}, told: map[string]time.Time{}}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		p.screen = mpb.New(mpb.WithOutput(out))
		p.out = p.screen // prints above the bars
	} else {
		p.plain = batch.NewWriter(out)
		p.out = p.plain
	}
	return p
}

func (p *progress) show(e report.Event) {
	if e.Kind == report.EventFetching {
		p.showFetching(e)
		return
	}
	if bar := p.bars[e.Subject]; bar != nil {
		bar.Abort(true)
		delete(p.bars, e.Subject)
	}
	switch {
	case e.Kind == report.EventNew && p.words.new != "" && e.Total > 0:
		line(p.out, "%s %s (%s)", p.words.new, e.Subject, size(e.Total))
	case e.Kind == report.EventNew && p.words.new != "":
		line(p.out, "%s %s", p.words.new, e.Subject)
	case e.Kind == report.EventUnchanged && p.words.unchanged != "":
		line(p.out, "%s %s", p.words.unchanged, e.Subject)
	}
}

func (p *progress) showFetching(e report.Event) {
	if p.screen == nil {
		if last, ok := p.told[e.Subject]; !ok {
			p.told[e.Subject] = time.Now()
		} else if time.Since(last) >= plainInterval {
			p.told[e.Subject] = time.Now()
			line(p.out, "%s %s (%s)", p.words.working, e.Subject, share(e))
		}
		return
	}
	if p.bars[e.Subject] == nil && len(p.bars) < maxBars {
		p.bars[e.Subject] = p.screen.AddBar(e.Total, mpb.BarRemoveOnComplete(),
			mpb.PrependDecorators(decor.Name(tail(printable(e.Subject), barLabelWidth), decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Counters(decor.SizeB1000(0), "% .1f / % .1f", decor.WCSyncSpace)))
	}
	if bar := p.bars[e.Subject]; bar != nil {
		bar.SetCurrent(e.Done)
	}
}

// share leaves out a total that the upstream has not told.
func share(e report.Event) string {
	if e.Total == 0 {
		return size(e.Done)
	}
	return size(e.Done) + " of " + size(e.Total)
}

func (p *progress) close() {
	for _, bar := range p.bars {
		bar.Abort(true)
	}
	if p.screen != nil {
		p.screen.New(0, mpb.NopStyle()).Abort(true) // mpb prints the last lines only if it has a bar to draw
		p.screen.Wait()
	} else {
		p.plain.Flush()
	}
}

// tail shortens s to its last width characters, which tell images apart best.
func tail(s string, width int) string {
	if runes := []rune(s); len(runes) > width {
		return "…" + string(runes[len(runes)-width+1:])
	}
	return s
}
