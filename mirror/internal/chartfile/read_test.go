package chartfile

import (
	"archive/tar"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
)

var plainChart = chartText("app", "1.0.0")

func chartWith(more ...entry) []byte {
	return gzipOf(tarOf(append([]entry{regular("app/Chart.yaml", plainChart)}, more...)...))
}

func TestReadGivesTheMetadataOfHelmsLoader(t *testing.T) {
	stream := tarOf(regular("app/Chart.yaml", plainChart))
	tests := map[string][]byte{
		"apiVersion v2": files{"Chart.yaml": chartText("app", "v1.0.0+b", dep("db", "1.x", upstream, "alias: main"))}.archive(),
		"no apiVersion": files{
			"Chart.yaml":        "name: app\nversion: 1.10\ndescription: \"a\\tb\"\nunknown: 1\n",
			"requirements.yaml": dependencyList(dep("db", "1.x", upstream)),
		}.archive(),
		"requirements over Chart.yaml": files{
			"Chart.yaml":        chartText("app", "1.0.0", dep("a", "1", upstream, "condition: a.on"), dep("b", "1", upstream)),
			"requirements.yaml": dependencyList(dep("c", "2", upstream)),
		}.archive(),
		"empty lock and requirements": files{"Chart.yaml": plainChart, "Chart.lock": "", "requirements.yaml": ""}.archive(),
		"null lock entry":             files{"Chart.yaml": chartText("app", "1.0.0", dep("a", "1", upstream)), "Chart.lock": "dependencies: [null]"}.archive(),
		"byte order mark":             files{"Chart.yaml": utf8BOM + plainChart}.archive(),
		"entries that are no subcharts": files{
			"Chart.yaml": plainChart, "charts/.keep": "", "charts/_old/Chart.yaml": "[", "charts/db.tgz.prov": "signed",
		}.archive(),
		"Windows separators":   gzipOf(tarOf(regular(`app\Chart.yaml`, plainChart), regular(`app\templates\a.yaml`, ""))),
		"dot as top folder":    gzipOf(tarOf(regular("./Chart.yaml", plainChart))),
		"unclean inner path":   chartWith(regular("app/a/../b", "")),
		"repeated Chart.yaml":  chartWith(regular("app/Chart.yaml", "version: 2.0.0")),
		"folders":              chartWith(entry{Header: tar.Header{Name: "./", Typeflag: tar.TypeDir}}),
		"global header":        chartWith(entry{Header: tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "git"}}}),
		"no tar end marker":    gzipOf(stream[:len(stream)-2*tarBlockSize]),
		"several gzip members": slices.Concat(gzipOf(stream[:520]), gzipOf(nil), gzipOf(stream[520:])),
		"padding after gzip":   append(gzipOf(stream), 0, 0, 0),
	}
	for name, archive := range tests {
		t.Run(name, func(t *testing.T) {
			got, err := Read(archive)
			if err != nil {
				t.Fatal(err)
			}
			wantEqual(t, must(loader.LoadArchive(bytes.NewReader(archive))).Metadata, got.Metadata)
		})
	}
}

// pipeOfNegativeSize passes archive/tar, which checks only the sizes of regular files.
func pipeOfNegativeSize() []byte {
	var stream bytes.Buffer
	check(tar.NewWriter(&stream).WriteHeader(&tar.Header{Name: "app/Chart.yaml", Typeflag: tar.TypeFifo, Size: -1}))
	return gzipOf(stream.Bytes())
}

func TestReadRefusesBadArchives(t *testing.T) {
	good := chartWith()
	corrupt := bytes.Clone(good)
	corrupt[len(corrupt)-6]++
	link := func(kind byte) entry {
		return entry{Header: tar.Header{Name: "app/link", Typeflag: kind, Linkname: "Chart.yaml"}}
	}
	withChart := func(name, data string) []byte { return files{"Chart.yaml": plainChart, name: data}.archive() }
	tests := map[string]struct {
		archive []byte
		want    string
	}{
		"empty":                 {nil, "is empty"},
		"login page":            {[]byte("<!DOCTYPE html><title>Sign in</title>"), "an HTML page"},
		"plain text":            {[]byte(plainChart), "text/plain, not a gzip"},
		"wrong checksum":        {corrupt, "invalid checksum"},
		"gzip of no tar":        {gzipOf(bytes.Repeat([]byte("x"), 2000)), "damaged"},
		"tar cut short":         {gzipOf(tarOf(regular("app/Chart.yaml", plainChart))[:520]), "cut short"},
		"symbolic link":         {chartWith(link(tar.TypeSymlink)), `"app/link" is a link`},
		"hard link":             {chartWith(link(tar.TypeLink)), `"app/link" is a link`},
		"pipe of negative size": {pipeOfNegativeSize(), `"app/Chart.yaml" is a device or a pipe`},
		"folder outside":        {chartWith(entry{Header: tar.Header{Name: "../x/", Typeflag: tar.TypeDir}}), "leaves"},
		"no top folder":         {gzipOf(tarOf(regular("Chart.yaml", plainChart))), "not inside the chart's folder"},
		"no Chart.yaml":         {files{"values.yaml": ""}.archive(), "no Chart.yaml"},
		"broken Chart.yaml":     {withChart("Chart.yaml", "name: ["), "Chart.yaml: "},
		"invalid version":       {withChart("Chart.yaml", chartText("app", "latest")), `version "latest" is invalid`},
		"path as name":          {withChart("Chart.yaml", chartText("../app", "1.0.0")), `name "../app" is invalid`},
		"null dependency":       {withChart("requirements.yaml", "dependencies: [null]"), "null nodes"},
		"broken lock":           {withChart("Chart.lock", "generated: today"), "Chart.lock: "},
		"broken subchart":       {withChart("charts/db/Chart.yaml", "name: db"), "charts/db: Chart.yaml: "},
		"stray file in charts":  {withChart("charts/README.md", ""), "charts/README.md: there is no Chart.yaml"},
		"folder named tgz":      {withChart("charts/db.tgz/Chart.yaml", plainChart), "charts/db.tgz is a folder"},
		"nested cut short":      {withChart("charts/db.tgz", string(good[:len(good)-1])), "charts/db.tgz: the archive is cut short"},
		"nested path outside":   {withChart("charts/db.tgz", string(chartWith(regular("../x", "")))), `charts/db.tgz: the path "../x" leaves`},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			_, err := Read(test.archive)
			wantError(t, err, test.want)
			_, _, err = Rewrite(test.archive, toMirror)
			wantError(t, err, test.want)
		})
	}
}

func TestReadRefusesPathsThatLeaveTheChart(t *testing.T) {
	for _, name := range []string{
		"../x", "app/../x", "app/a/../../../x", "/x", "/app/x", "app//x", `\app\x`, `app\..\x`, `..\x`,
		`a/../../b\x`, `C:\app\x`, "c:/x", "app/c:/x", `app\c:\x`, `\\host\share\x`,
	} {
		_, err := Read(chartWith(regular(name, "")))
		wantError(t, err, fmt.Sprintf("the path %q leaves", name))
	}
}

func TestReadRefusesAnArchiveCutAtAnyByte(t *testing.T) {
	archive := chartWith(regular("app/values.yaml", "a: 1"))
	for size := len(gzipMagic); size < len(archive); size++ {
		_, err := Read(archive[:size])
		wantError(t, err, "cut short")
	}
}

// withZeros is a chart with a file of some MiB, built from repeated gzip members.
func withZeros(mebibytes int) []byte {
	var head bytes.Buffer
	head.Write(bytes.TrimSuffix(tarOf(regular("app/Chart.yaml", plainChart)), make([]byte, 2*tarBlockSize)))
	check(tar.NewWriter(&head).WriteHeader(&tar.Header{Name: "app/zeros", Size: int64(mebibytes) << 20}))
	return append(gzipOf(head.Bytes()), bytes.Repeat(gzipOf(make([]byte, 1<<20)), mebibytes)...)
}

func nestedTo(depth int, asArchive bool) files {
	chart := files{"Chart.yaml": plainChart}
	for range depth {
		parent := files{"Chart.yaml": plainChart}
		if asArchive {
			parent["charts/a.tgz"] = chart.nested()
		} else {
			for name, data := range chart {
				parent["charts/a/"+name] = data
			}
		}
		chart = parent
	}
	return chart
}

func TestReadRefusesWhatIsPastALimit(t *testing.T) {
	withChartYAML := func(more string) []byte { return files{"Chart.yaml": plainChart + more}.archive() }
	tests := map[string]struct {
		archive []byte
		want    error
	}{
		"compressed size":        {make([]byte, MaxSize+1), errTooLarge},
		"one file":               {withZeros(101), errTooLarge},
		"depth of folders":       {nestedTo(maxDepth+1, false).archive(), errTooDeep},
		"depth of archives":      {nestedTo(maxDepth+1, true).archive(), errTooDeep},
		"repeated manifests":     {chartWith(slices.Repeat([]entry{regular("app/Chart.lock", "")}, maxManifests)...), errTooManyManifests},
		"dependencies":           {chartWith(regular("app/Chart.lock", "dependencies:\n"+strings.Repeat("- {}\n", maxDependencies+1))), errTooManyDependencies},
		"manifest size":          {withChartYAML(strings.Repeat("#", maxManifestSize)), errManifestTooLarge},
		"aliases of a long text": {withChartYAML("a: &a " + strings.Repeat("x", 2000) + "\nb: [" + strings.Repeat("*a,", 600) + "]"), errManifestTooLarge},
		"alias inside itself":    {withChartYAML("a: &a {<<: *a}"), errManifestTooLarge},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			_, err := Read(test.archive)
			wantError(t, err, test.want.Error())
		})
	}
}

// The allowance is nearly used up beforehand, which spares unpacking all of it.
func TestAllOfAnArchiveSharesOneAllowance(t *testing.T) {
	part, files := string(withZeros(2)), slices.Repeat([]entry{regular("app/x", "")}, 10)
	for name, test := range map[string]struct {
		within, past []byte
		want         error
	}{
		"nested together": {chartWith(regular("app/charts/a.tgz", part)),
			chartWith(regular("app/charts/a.tgz", part), regular("app/charts/b.tgz", part)), errTooLarge},
		"after the end marker": {append(chartWith(), withZeros(2)...), append(chartWith(), withZeros(4)...), errTooLarge},
		"files":                {chartWith(files[1:]...), chartWith(files...), errTooManyFiles},
	} {
		t.Run(name, func(t *testing.T) {
			load := func(archive []byte) error {
				return (&tree{archive: archive}).loadArchive(&usage{bytes: MaxSize - 3<<20, files: maxFiles - len(files)})
			}
			wantEqual(t, nil, load(test.within))
			wantError(t, load(test.past), test.want.Error())
		})
	}
}

func TestReadAcceptsWhatIsWithinTheLimits(t *testing.T) {
	t.Parallel()
	for name, archive := range map[string][]byte{"size": withZeros(99), "depth": nestedTo(maxDepth, true).archive()} {
		if _, err := Read(archive); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
