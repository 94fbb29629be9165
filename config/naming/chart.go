package naming

import (
	"cmp"
	"strings"
)

// Chart names a chart, in any version. Values are comparable.
type Chart struct {
	Repo ChartRepo
	Name string

	local string // its repository, if only the store has it
}

// LocalChart names a chart by its repository at Atoll. No upstream is asked for it.
func LocalChart(repo string) Chart {
	return Chart{Name: repo[strings.LastIndexByte(repo, '/')+1:], local: repo}
}

// Stored returns the repository that holds the chart at Atoll.
func (c Chart) Stored() string { return cmp.Or(c.local, c.Repo.ChartName(c.Name)) }

// HasUpstream reports whether Repo is where the chart can be fetched.
func (c Chart) HasUpstream() bool { return c.local == "" }

// Image returns the chart's repository in an OCI upstream.
func (c Chart) Image() Image {
	_, path, _ := strings.Cut(c.Stored(), "/")
	return Image{Host: c.Repo.Host(), Path: path}
}
