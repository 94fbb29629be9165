package discover

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/atoll/atoll/mirror/internal/discover/render"
)

// maxGuesses bounds the namespaces, and the release's names, that are tried when none is given.
const maxGuesses = 8

func (in Inputs) giveNamespace() string {
	if in.Incomplete {
		return "give the release the namespace that you install it in"
	}
	return "set `namespace` or --namespace to the one that you install it in"
}

// scanManifests takes the union over every install and upgrade that the chart can tell apart.
// It is enough that one install renders.
func (s *chartScan) scanManifests(chart *render.Chart) error {
	parts, err := chart.Parts()
	if err != nil {
		return err
	}
	for _, part := range parts {
		s.scanner.NoteLogins(part.Values)
	}
	s.scanner.UseValues(chart.Given())
	for _, name := range chart.Missing() {
		s.warn("dependency %s is enabled but not in the archive, so its images are not listed", name)
	}
	if err := s.scanFiles(pass{chart: chart, files: chart.CRDs(), strongest: Pod, crds: true}); err != nil {
		return err
	}
	refusal := s.scanNamespaces(chart, cmp.Or(s.release, render.DefaultName))
	if !isRefusal(refusal) || s.release != "" {
		return refusal
	}
	names := chart.Names()
	for _, name := range names[:min(len(names), maxGuesses)] {
		if err := s.scanNamespaces(chart, name); !isRefusal(err) {
			return err
		}
	}
	return refusal
}

// isRefusal reports whether err leaves hope for another render.
func isRefusal(err error) bool { return err != nil && !errors.Is(err, render.ErrLimit) }

// scanNamespaces scans the given namespace, or else each that the chart turns out to tell apart.
func (s *chartScan) scanNamespaces(chart *render.Chart, name string) error {
	if s.namespace != "" {
		err := s.scanClusters(chart, render.Release{Name: name, Namespace: s.namespace}, Pod)
		return s.withNamespaceRemedy(err, chart, s.namespace)
	}
	var refusal error
	strongest := Pod
	for i := 0; ; i++ {
		namespaces := chart.Namespaces(refusal != nil) // each render may add to them
		if i == len(namespaces) {
			break
		}
		if i == maxGuesses {
			s.warn("it tells more than %d namespaces apart, and images that only the others need are not listed; %s", maxGuesses, s.giveNamespace)
			break
		}
		err := s.scanClusters(chart, render.Release{Name: name, Namespace: namespaces[i]}, strongest)
		switch {
		case err == nil:
			// What only the next ones need must not withhold the chart from everyone else.
			strongest = Referenced
		case isRefusal(err):
			refusal = cmp.Or(refusal, err)
		default:
			return err
		}
	}
	if strongest != Pod {
		return nil
	}
	return s.withNamespaceRemedy(refusal, chart, render.OtherNamespace)
}

// withNamespaceRemedy adds to a refusal that the namespace may be its cause, if the chart has compared that.
func (s *chartScan) withNamespaceRemedy(err error, chart *render.Chart, namespace string) error {
	if !isRefusal(err) || !chart.Compared(namespace) {
		return err
	}
	return fmt.Errorf("%w; the chart also checks its namespace, so %s", err, s.giveNamespace)
}

// scanClusters takes the union over every cluster that the chart can tell apart,
// since an API may swap an image as well as add one. It is enough that the chart
// renders on one: many refuse a cluster that lacks an API which they need.
func (s *chartScan) scanClusters(chart *render.Chart, release render.Release, strongest Kind) error {
	var refusal error
	rendered := false
	for _, cluster := range chart.Clusters() {
		if rendered && cluster == render.OpenShift {
			// These often need a subscription, and must not withhold the chart from everyone else.
			strongest = Referenced
		}
		err := s.scanRevisions(chart, cluster, release, strongest)
		switch {
		case err == nil:
			rendered = true
		case errors.Is(err, render.ErrLimit):
			return err
		case cluster == render.OpenShift: // its demands would only puzzle most users
		case rendered && cluster == render.Extended:
			s.warn("images that only %s needs are not listed: %v", cluster, err)
		default:
			refusal = err
		}
	}
	if rendered {
		return nil
	}
	return refusal
}

// scanRevisions scans the install and, if that renders, its upgrades.
func (s *chartScan) scanRevisions(chart *render.Chart, cluster render.Cluster, release render.Release, strongest Kind) error {
	for _, revision := range append([]int{1}, chart.Upgrades()...) {
		release.Revision = revision
		s.nextStep()
		files, err := chart.Render(cluster, release, s.scanner.APIs())
		if err != nil {
			return err
		}
		circumstances := s.describe(chart, cluster, release)
		for i, file := range files {
			files[i].Name += circumstances
			if file.Err != nil {
				s.warn("some images that only an upgrade needs may not be listed: %v", file.Err)
			}
		}
		s.scanner.Installs.Namespace = release.Namespace
		if err := s.scanFiles(pass{chart: chart, files: files, strongest: strongest, upgrade: release.IsUpgrade()}); err != nil {
			return err
		}
	}
	return nil
}

// pass is the files of one render, or those under crds/.
type pass struct {
	chart     *render.Chart
	files     []render.File
	strongest Kind
	upgrade   bool
	crds      bool
}

func (s *chartScan) scanFiles(p pass) error {
	if len(s.overlays) > 0 {
		return s.scanOverlaid(p)
	}
	for _, file := range p.files {
		if p.upgrade || file.Incomplete {
			s.scanBroken(file, p.strongest)
		} else if err := s.scanner.Manifest(file.Name, file.Text, p.strongest); err != nil {
			return err
		}
	}
	return nil
}

// scanBroken takes what a file of a lenient render has. With no cluster to look into, it may well be broken.
func (s *chartScan) scanBroken(file render.File, strongest Kind) {
	if !file.Incomplete {
		err := s.scanner.Manifest(file.Name, file.Text, strongest)
		if err == nil {
			return
		}
	}
	s.scanner.Fragments(file.Name, file.Text)
}

// describe says how a render differs from the one that was asked for. A guess may come from the values.
func (s *chartScan) describe(chart *render.Chart, cluster render.Cluster, release render.Release) (text string) {
	if cluster != render.Offline {
		text += " on " + cluster.String()
	}
	if release.Namespace != cmp.Or(s.namespace, render.DefaultNamespace) {
		text += " in namespace " + chart.Given().Hide(release.Namespace)
	}
	if release.Name != cmp.Or(s.release, render.DefaultName) {
		text += " as release " + chart.Given().Hide(release.Name)
	}
	if release.IsUpgrade() {
		text += " on upgrade"
	}
	if s.afterHelm3 {
		text += " with Helm 4"
	}
	return text
}
