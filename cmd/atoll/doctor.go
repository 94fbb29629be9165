package main

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/doctor"
	"github.com/atoll/atoll/config"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:      "doctor",
		Usage:     "say why a client cannot use this Atoll, or any other registry",
		ArgsUsage: "[URL]",
		Description: `URL is what the client was given, like https://atoll.corp:5000, localhost:5000/app:1.0 or
oci://ghcr.io/org/chart. Run this where the client runs. With no URL, it examines the Atoll
of the config: its disk, its upstreams and each of its addresses.` + examples(
			`echo "$SECRET" | atoll doctor oci://harbor.corp/helm/web --ca-file corp.pem -u 'robot$atoll' --password-stdin`),
		Flags: append(loginFlags("trust the CA in `FILE`, beside the system's", "log in as `NAME`, in place of Docker's or Helm's login"),
			&cli.StringFlag{Name: "cert-file", TakesFile: true, Usage: "present the client certificate in `FILE`"},
			&cli.StringFlag{Name: "key-file", TakesFile: true, Usage: "read that certificate's key from `FILE` (default: the same file)"},
			jsonFlag()),
		Action: runDoctor,
	}
}

// diagnosis is what atoll doctor prints.
type diagnosis struct {
	Sections []doctor.Section `json:"sections"`
}

func runDoctor(c *cli.Context) error {
	if err := expectArgs(c, 0, 1); err != nil {
		return err
	}
	given, err := readLogin(c)
	if err != nil {
		return err
	}
	opts := doctor.Options{CA: given.ca, CAFile: c.String("ca-file"), Username: given.username, Password: given.password}
	opts.Certificates, err = readClientCertificate(c)
	if err != nil {
		return err
	}
	cfg, configErr := loadConfig(c)
	var d diagnosis
	target, err := doctor.ParseTarget(c.Args().First())
	switch {
	case c.NArg() == 0 && configErr != nil:
		return cmp.Or(printResult(c, diagnosis{[]doctor.Section{doctor.BadConfig(configErr)}}, printDiagnosis), configErr)
	case c.NArg() == 0:
		d.Sections = doctor.Local(c.Context, cfg, opts)
	case err != nil:
		return misuse(c, "%v", err)
	case configErr == nil && cfg.IsAddress(target.Host) && control.DaemonStatus(c.Context, cfg.Data) != nil:
		d.Sections = doctor.Local(c.Context, cfg, opts, target)
	default:
		d.Sections = []doctor.Section{doctor.Examine(c.Context, target, opts)}
	}
	if err := cmp.Or(c.Err(), printResult(c, d, printDiagnosis)); err != nil {
		return err
	}
	failures := 0
	for _, section := range d.Sections {
		failures += section.Count(doctor.Failure)
	}
	if failures > 0 {
		return fmt.Errorf("%s failed", plural(failures, "check"))
	}
	return nil
}

func readClientCertificate(c *cli.Context) ([]tls.Certificate, error) {
	if !c.IsSet("cert-file") {
		if c.IsSet("key-file") {
			return nil, misuse(c, "--key-file goes with --cert-file")
		}
		return nil, nil
	}
	certificate, certErr := config.ReadPEM(c.String("cert-file"))
	key, keyErr := config.ReadPEM(cmp.Or(c.String("key-file"), c.String("cert-file")))
	pair, err := tls.X509KeyPair(certificate, key)
	if err := cmp.Or(certErr, keyErr, err); err != nil {
		return nil, misuse(c, "--cert-file and --key-file take a certificate and its key, in PEM (%v)", err)
	}
	return []tls.Certificate{pair}, nil
}

func printDiagnosis(w io.Writer, d diagnosis) {
	marks := map[doctor.Result]string{doctor.OK: "ok", doctor.Warning: "warn", doctor.Failure: "FAIL"}
	const row = "  %-4s  %-11s  %s"
	for i, section := range d.Sections {
		if i > 0 {
			fmt.Fprintln(w)
		}
		line(w, "%s", section.Subject)
		for _, f := range section.Findings {
			line(w, row, marks[f.Result], f.Check, f.Detail)
			if f.Remedy != "" {
				line(w, row, "", "", "-> "+f.Remedy)
			}
			for _, s := range f.Switches {
				line(w, row+"\t%s", "", "", "   "+s.Client, s.Use)
			}
		}
	}
}
