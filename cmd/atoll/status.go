package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap/push"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show what is stored, the last and the next sync, and what failed",
		Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			if err := expectArgs(c, 0, 0); err != nil {
				return err
			}
			cfg, err := loadConfig(c)
			if err != nil {
				printDaemonsView(c)
				return err
			}
			if inWrongFolder(cfg) {
				line(c.App.ErrWriter, "warning: %s", noStoreText)
			}
			status, err := control.GetStatus.Call(c.Context, cfg, struct{}{}, nil)
			if err != nil {
				return err
			}
			return printResult(c, status, printStatus)
		},
	}
}

// printDaemonsView shows the status of a daemon that runs on the last good config, if there is one.
func printDaemonsView(c *cli.Context) {
	if data, err := config.DataOf(configFile(c)); err == nil {
		if status := control.DaemonStatus(c.Context, data); status != nil {
			_ = printResult(c, status, printStatus) // the config's mistake is the error to tell
		}
	}
}

func printStatus(w io.Writer, s *control.Status) {
	daemon := "not running"
	if s.Daemon {
		daemon = "running at " + strings.Join(s.Addresses, ", ")
	}
	line(w, "Daemon:\t%s", daemon)
	line(w, "Config:\t%s", cmp.Or(s.Config, "the defaults"))
	line(w, "Data:\t%s (%s free)", s.Data, size(s.Disk.Free))
	if s.Storage != "" {
		line(w, "Storage:\t%s", s.Storage)
	}
	if s.Replica != nil {
		line(w, "Replica of:\t%s", s.Replica.Leader)
	}
	line(w, "Last sync:\t%s", lastSync(s))
	line(w, "Next sync:\t%s", nextSync(s))
	printPushes(w, s.Push)
	if gc := s.GC; gc.Result != nil {
		line(w, "Last gc:\t%s: freed %s, leaving %s", moment(gc.Finished), size(gc.Result.Freed), size(gc.Result.Size))
	}

	if !s.Scrub.Finished.IsZero() {
		line(w, "Last scrub:\t%s", moment(s.Scrub.Finished))
	}
	for _, q := range s.Quotas {
		line(w, "Quota:\t%s (seen %s)", q, humanize.Time(q.Seen))
	}
	printRepositories(w, "Charts", s.Charts, func(c control.StoredChart) (string, []string) { return c.Name, c.Versions })
	printRepositories(w, "Images", s.Images, func(i control.StoredImage) (string, []string) { return i.Name, i.Tags })
	printStoredFiles(w, s.Files)
	printSigners(w, s.Signatures)
	printMisses(w, s.Wanted)
	printInbox(w, s.Inbox)

	var problems bytes.Buffer
	printStatusProblems(&problems, s)
	if problems.Len() > 0 {
		fmt.Fprintf(w, "\n%s", &problems)
	}
}

func printStatusProblems(w io.Writer, s *control.Status) {
	for _, note := range s.Notes {
		line(w, "note: %s", note)
	}
	failures, warnings := s.Problems()
	printProblems(w, &sync.Report{Failures: failures, Warnings: warnings})
	if s.GC.Failure != "" {
		line(w, "error: gc: %s", s.GC.Failure)
	}
	if !s.Disk.FullAt.IsZero() {
		line(w, "error: a write failed %s: %v", humanize.Time(s.Disk.FullAt), store.ErrFull)
	} else if s.Disk.Full() {
		line(w, "error: %v", store.ErrFull)
	}
	if s.Replica != nil && s.Replica.Problem != "" {
		line(w, "error: %s", s.Replica.Problem)
	}
	if s.ConfigProblem != "" {
		line(w, "error: %s", s.ConfigProblem)
	}
}

func lastSync(s *control.Status) string {
	last := s.Sync.Last
	if last == nil {
		return "none yet"
	}
	counts := plural(len(last.Charts), "chart") + ", " + plural(len(last.Images), "image")
	if len(last.Files) > 0 {
		counts += ", " + plural(len(last.Files), "file")
	}
	return fmt.Sprintf("%s: %s, %s", moment(last.Finished), counts, plural(len(last.Failures), "failure"))
}

func nextSync(s *control.Status) string {
	switch {
	case s.Sync.Running:
		return "running now"
	case s.Offline:
		return "none, since the config says offline: true"
	case !s.Daemon:
		return "when atoll serve starts"
	case s.Sync.Next.IsZero():
		return "starting now"
	default:
		return moment(s.Sync.Next)
	}
}

func moment(t time.Time) string {
	return fmt.Sprintf("%s (%s)", t.Local().Format("2006-01-02 15:04:05 MST"), humanize.Time(t))
}

func printPushes(w io.Writer, states []push.State) {
	for _, s := range states {
		text := "none yet"
		if !s.Finished.IsZero() {
			text = fmt.Sprintf("%s: %s, %s, %s", moment(s.Finished), plural(s.Charts, "chart"), plural(s.Images, "image"), plural(s.Failed, "failure"))
		}
		if s.Running {
			text += "; running now"
		} else if s.Failed > 0 && !s.Next.IsZero() {
			text += "; next " + moment(s.Next)
		}
		line(w, "Last push:\t%s, %s", s.To, text)
	}
}
