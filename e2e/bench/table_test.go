package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
)

var rounds = flag.Int("rounds", 5, "how many times each figure is taken")

// The rows of the tables that end a run.
var peerRows, transparentRows, rulesRows, growthRows, scaleRows, crowdRows, renderRows, baselineRows []string
var netHTTPRows, sendfileRows []string

func TestMain(m *testing.M) {
	code := m.Run()
	printTable(peerRows, "work", "Atoll", "peer", "Atoll is faster by", "limit")
	printTable(netHTTPRows, "work", "Atoll", "net/http alone", "Atoll ÷ that", "that ÷ distribution")
	printTable(sendfileRows, "way, connections", "Atoll", "distribution", "nginx", "nginx, copying")
	printTable(transparentRows, "work", "under the upstream's name", "at Atoll's address", "ratio")
	printTable(rulesRows, "work", "with 100 rules", "with none", "ratio")
	printTable(growthRows, "growth", "small store", "large store", "large ÷ small")
	printTable(scaleRows, "scale", "small store", "large store", "large ÷ small", "peak memory, small", "large", "large ÷ small")
	printTable(crowdRows, "load", "all done in", "peak memory")
	printTable(renderRows, "rendering", "Atoll", "beside", "ratio")
	printTable(baselineRows, "work", "Atoll", "baseline", "Atoll is better by")
	os.Exit(code)
}

func printTable(rows []string, headings ...string) {
	if len(rows) > 0 {
		fmt.Printf("\n%s|%s\n%s", row(headings...), strings.Repeat(" --- |", len(headings)), strings.Join(rows, ""))
	}
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// unit says how to print a figure, and which way is better.
type unit struct {
	symbol string
	rate   bool
}

var (
	requestsPerSecond = unit{"/s", true}
	bytesPerSecond    = unit{"B/s", true}
	seconds           = unit{"s", false}
	residentBytes     = unit{"B", false}
)

func (u unit) format(figure float64) string {
	scaled, prefix := humanize.ComputeSI(figure)
	return fmt.Sprintf("%.3g %s%s", scaled, prefix, u.symbol)
}

// lead returns how many times better one figure is than another.
func (u unit) lead(figure, other float64) float64 {
	if u.rate {
		return figure / other
	}
	return other / figure
}

// trial takes a figure once.
type trial func() float64

// medians lets the trials take turns, so that a slow spell of the machine meets them all.
func medians(rounds int, trials ...trial) []float64 {
	figures := make([][]float64, len(trials))
	for range rounds {
		for i, take := range trials {
			figures[i] = append(figures[i], take())
		}
	}
	middle := make([]float64, len(trials))
	for i, taken := range figures {
		middle[i] = slices.Sorted(slices.Values(taken))[rounds/2]
	}
	return middle
}

// timed first lets the disk finish what other work has left it.
func timed(work func()) float64 {
	syscall.Sync()
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

// named is the figure of a peer or of a limit. Its zero value stands for none.
type named struct {
	name   string
	figure float64
}

func (n named) format(u unit) string {
	if n.name == "" {
		return ""
	}
	return n.name + " " + u.format(n.figure)
}

func reportPeers(work string, u unit, atoll float64, peer, limit named) {
	peerRows = append(peerRows, row(work, u.format(atoll), peer.format(u), fmt.Sprintf("%.1f×", u.lead(atoll, peer.figure)), limit.format(u)))
}

func reportNetHTTP(work string, atoll, bare, stock float64) {
	u := requestsPerSecond
	netHTTPRows = append(netHTTPRows, row(work, u.format(atoll), u.format(bare), fmt.Sprintf("%.2f", atoll/bare), fmt.Sprintf("%.1f×", bare/stock)))
}

// reportSendfile takes three figures of each server, as [blobServer.trials] has them.
func reportSendfile(way string, figures []float64) {
	cells := []string{way}
	for of := range slices.Chunk(figures, 3) {
		cells = append(cells, fmt.Sprintf("%s (%.0f + %.0f)", bytesPerSecond.format(of[0]), of[1]*1e3, of[2]*1e3))
	}
	sendfileRows = append(sendfileRows, row(cells...))
}

func reportTransparent(work string, u unit, transparent, own float64) {
	transparentRows = append(transparentRows, row(work, u.format(transparent), u.format(own), fmt.Sprintf("%.2f", transparent/own)))
}

func reportRules(work string, u unit, with, without float64) {
	rulesRows = append(rulesRows, row(work, u.format(with), u.format(without), fmt.Sprintf("%.2f", with/without)))
}

func reportGrowth(work string, u unit, small, large float64) {
	growthRows = append(growthRows, row(work, u.format(small), u.format(large), fmt.Sprintf("%.2f", large/small)))
}
