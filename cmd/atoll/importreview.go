package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap"
)

func runReview(c *cli.Context, cfg *config.Config, opts airgap.ImportOptions) error {
	progress := newProgress(c.App.ErrWriter, progressWords{working: "reading"})
	review, err := control.Review.Call(c.Context, cfg, opts, progress.show)
	progress.close()
	if err != nil {
		return orNoFile(c, err, opts.File)
	}
	if inWrongFolder(cfg) {
		line(c.App.ErrWriter, "warning: there is no atoll.yaml here, so the import would make a new store, %s; for another, name its config with --config", cfg.Data)
	}
	if err := printResult(c, review, printReview); err != nil {
		return err
	}
	if review.Refused != "" {
		return fmt.Errorf("%s: %s", opts.File, review.Refused)
	}
	return failureOf(&review.Report, "the import would have %s, and only the rest would be served")
}

func printReview(w io.Writer, review *airgap.Review) {
	if review.Bundle != "" {
		line(w, "bundle %s", review.Bundle)
	}
	line(w, "%s", signerText(review))
	if review.Refused != "" {
		return
	}
	for _, content := range review.Contents {
		line(w, "%s\t%s\t%s\t%s\t%s", content.Change, cmp.Or(content.Kind, "unknown"), content.Name, sizeInFile(content), digestsOf(content)+signersOf(content))
	}
	printProblems(w, &review.Report)
	line(w, "%s, %s to store; nothing was written", countsOf(&review.Report), size(review.Stored))
	printVerdict(w, review.Verify)
}

func signerText(review *airgap.Review) string {
	switch signer := review.Signer; {
	case signer.State == airgap.Unsigned:
		return "not signed"
	case signer.State == airgap.Trusted && signer.KeyFile != "":
		return fmt.Sprintf("signed by the trusted key %s (%s)", signer.KeyFile, signer.Key)
	case signer.State == airgap.Trusted:
		return fmt.Sprintf("signed by the daemon's trusted key %s", signer.Key)
	case review.Refused != "":
		return "signed by a key that is not trusted, or altered since"
	default:
		return "signed by a key that is not trusted: the config has no trustedKeys, so the signature was not checked"
	}
}

func sizeInFile(content airgap.Content) string {
	if content.Carried < content.Size {
		return size(content.Carried) + " of " + size(content.Size)
	}
	return size(content.Size)
}

func digestsOf(content airgap.Content) string {
	switch content.Change {
	case airgap.Moved:
		return fmt.Sprintf("from %s to %s", content.From, content.Digest)
	case airgap.Kept:
		return fmt.Sprintf("at %s, not %s", content.From, content.Digest)
	default:
		return content.Digest.String()
	}
}

func signersOf(content airgap.Content) (text string) {
	for _, signer := range content.Signers {
		text += ", signed by " + signer.Name
	}
	return text
}

func printVerdict(w io.Writer, verdict *airgap.Verdict) {
	switch {
	case len(verdict.Failures) > 0:
		line(w, "afterwards, verify would fail, with %s and %s:", plural(len(verdict.Failures), "failure"), plural(len(verdict.Warnings), "warning"))
	case len(verdict.Warnings) > 0:
		line(w, "afterwards, verify would pass, with %s:", plural(len(verdict.Warnings), "warning"))
	default:
		line(w, "afterwards, verify would pass")
	}
	printProblems(w, &sync.Report{Failures: verdict.Failures, Warnings: verdict.Warnings})
}
