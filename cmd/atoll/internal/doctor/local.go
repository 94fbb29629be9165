package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/atoll/atoll/cmd/atoll/internal/certs"
	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

const localSubject = "this Atoll"

// BadConfig is all that can be said of an Atoll whose config does not load.
func BadConfig(err error) Section {
	return Section{Subject: localSubject, Findings: []Finding{checkConfig.failsWith(err, "correct it")}}
}

// Local examines the Atoll of cfg, and the way to each of targets, or else to each of its addresses.
//
// An upstream that is only in onDemand is not asked. A target that names one of its images tries it.
func Local(ctx context.Context, cfg *config.Config, opts Options, targets ...Target) []Section {
	local := Section{Subject: localSubject}
	local.add(settings(cfg)...)
	local.add(rewriting(cfg)...)
	status, err := control.GetStatus.Call(ctx, cfg, struct{}{}, nil)
	if err != nil {
		local.add(checkDisk.failsWith(err, "check that data names a folder that this user may write"))
		return []Section{local}
	}
	local.add(daemon(ctx, cfg, status), disk(status))
	local.add(upstreams(ctx, cfg, status)...)
	if !status.Daemon {
		return []Section{local}
	}

	opts.onServer = true
	if opts.CA == nil {
		opts.CA, opts.CAFile = ownCA(cfg)
	}
	if len(targets) == 0 {
		for _, address := range cfg.Addresses {
			targets = append(targets, Target{Address: address})
		}
	}
	var examined []Section
	for _, t := range targets {
		examined = append(examined, Examine(ctx, t, opts))
	}
	excuseOtherNetworks(examined)
	return append([]Section{local}, examined...)
}

// excuseOtherNetworks allows for addresses that are meant for clients elsewhere, if one leads here.
func excuseOtherNetworks(examined []Section) {
	unreachable := func(way Section) bool {
		last := way.Findings[len(way.Findings)-1]
		return last.failed() && (last.Check == string(checkName) || last.Check == string(checkConnection))
	}
	if !slices.ContainsFunc(examined, func(way Section) bool { return !unreachable(way) }) {
		return
	}
	for _, way := range examined {
		if last := &way.Findings[len(way.Findings)-1]; unreachable(way) {
			*last = last.asWarning().fix("if this address is for clients elsewhere, run atoll doctor %s there", way.Subject)
		}
	}
}

func ownCA(cfg *config.Config) (ca []byte, file string) {
	if cfg.TLS.CertFile == "" {
		file = certs.CAFile(cfg.Data)
		ca, _ = os.ReadFile(file) // without it, the certificate's check says what is missing
		return ca, file
	}
	if source, err := certs.Files(cfg.TLS.CertFile, cfg.TLS.KeyFile); err == nil {
		ca = source.CA()
	}
	return ca, cfg.TLS.CertFile
}

func settings(cfg *config.Config) []Finding {
	findings := []Finding{checkConfig.passes("%s", cmp.Or(cfg.File, "there is no atoll.yaml, so the defaults hold"))}
	open := slices.IndexFunc(cfg.Listen, func(l config.Listener) bool { return !naming.Loopback(l.Addr) })
	far := slices.IndexFunc(cfg.Addresses, func(a config.Address) bool { return !naming.Loopback(a.Host) })
	switch {
	case open < 0 && far >= 0:
		_, port, _ := net.SplitHostPort(cfg.Listen[0].Addr)
		return append(findings, checkConfig.warns("%s is among the addresses, but Atoll listens only on loopback", cfg.Addresses[far]).
			fix(`unless a proxy on this machine passes requests on, set listen: [":%s"]`, port))
	case open >= 0 && cfg.Auth == nil:
		return append(findings, checkConfig.warns("anyone who can reach %s may pull, push and delete", cfg.Listen[open]).
			fix("set auth, unless the network is yours alone"))
	}
	return findings
}

func daemon(ctx context.Context, cfg *config.Config, status *control.Status) Finding {
	switch {
	case status.ConfigProblem != "":
		return checkDaemon.fails("%s", status.ConfigProblem).fix("correct the config, or restart atoll serve")
	case status.Daemon:
		return checkDaemon.passes("running version %s", status.Version)
	}
	for _, l := range cfg.Listen {
		if conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", l.Addr); err == nil {
			conn.Close()
			return checkDaemon.fails("none has %s open, and another program holds %s", cfg.Data, l.Addr).
				fix("set listen to another port, or if that is an Atoll with a data folder of its own, run atoll doctor %s", conn.RemoteAddr())
		}
	}
	return checkDaemon.fails("none has %s open", cfg.Data).fix("start atoll serve, or name the one that runs with its URL or --config")
}

func disk(status *control.Status) Finding {
	room := humanize.Bytes(uint64(status.Disk.Free)) + " of " + humanize.Bytes(uint64(status.Disk.Total))
	switch {
	case status.Disk.Full():
		return checkDisk.failsWith(store.ErrFull, "make room")
	case status.Disk.Low():
		return checkDisk.warns("only %s is free at %s", room, status.Data).fix("run atoll gc, set gc.maxSize, or enlarge the disk")
	default:
		return checkDisk.passes("%s is free at %s", room, status.Data)
	}
}

func upstreams(ctx context.Context, cfg *config.Config, status *control.Status) (findings []Finding) {
	if status.Offline || cfg.Offline {
		return []Finding{checkUpstream.passes("none is asked, since the config says offline: true")}
	}
	probes, err := control.ProbeUpstreams.Call(ctx, cfg, struct{}{}, nil)
	if err != nil {
		findings = append(findings, checkUpstream.failsWith(err, "run this again"))
	} else if len(probes) == 0 {
		findings = append(findings, checkUpstream.passes("none is asked, since the config lists no chart or image"))
	}
	for _, p := range probes {
		if p.Problem == nil {
			findings = append(findings, checkUpstream.passes("%s has %s", p.Upstream, p.Asked))
		} else {
			findings = append(findings, checkUpstream.failsWith(fmt.Errorf("%s: %w", p.Asked, p.Problem), "check its entry in the config, or try again later"))
		}
	}
	if last := status.Sync.Last; last != nil && len(last.Failures) > 0 {
		findings = append(findings, checkSync.warns("the last one, %s, had %s", humanize.Time(last.Finished), english.Plural(len(last.Failures), "failure", "")).
			fix("atoll status lists each with its remedy"))
	}
	return findings
}
