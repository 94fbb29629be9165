package discover

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// makersChart has only what the data tells a chart by, and the values that it reads.
func makersChart(name, version, mark, defaults string) files {
	return files{
		"Chart.yaml":          "{apiVersion: v2, name: " + name + ", version: " + version + ", appVersion: " + version + ", home: 'https://" + mark + "'}",
		"templates/_mark.tpl": mark,
		"values.yaml":         defaults,
	}
}

func calicoChart(version string) files {
	return makersChart("tigera-operator", version, "operator.tigera.io",
		"{installation: {enabled: true}, apiServer: {enabled: false}, tigeraOperator: {version: v1}}")
}

func envoyChart(version string) files {
	chart := makersChart("gateway-helm", version, "gateway.envoyproxy.io", "{tag: '', global: {images: {envoyProxy: {image: ''}}}}")
	chart["templates/_names.tpl"] = `{{ define "eg.image" }}gateway:{{ .Values.tag | default .Chart.AppVersion }}{{ end }}` +
		`{{ define "eg.envoyProxy.image" }}{{ .Values.global.images.envoyProxy.image }}:built-in{{ end }}`
	return chart
}

func istioChart(version string) files {
	const global = "{global: {hub: hub.example/istio, tag: 1.2.3, proxy: {image: proxyv2}}}"
	if version < "1.21" {
		return makersChart("istiod", version, "github.com/istio/istio", global)
	}
	chart := makersChart("istiod", version, "github.com/istio/istio", "below: "+global)
	chart["templates/zzz_profile.yaml"] = `{{ $_ := set . "Values" (mergeOverwrite .Values.below (omit .Values "below")) }}`
	return chart
}

func gpuChart() files {
	chart := makersChart("gpu-operator", "v25.3.0", "github.com/NVIDIA/gpu-operator",
		"{driver: {enabled: true, repository: nvcr.io/n, image: driver, version: 5.1.2}, toolkit: {repository: nvcr.io/n, image: toolkit, version: v1.2.3}}")
	chart["templates/policy.yaml"] = "{kind: ClusterPolicy, metadata: {name: p}, spec: {{ toJson .Values }}}"
	return chart
}

func TestAKnownOperatorsImagesFollowItsVersionAndValues(t *testing.T) {
	each := func(prefix, names, tag string) (images []string) {
		for name := range strings.FieldsSeq(names) {
			images = append(images, prefix+name+":"+tag)
		}
		return images
	}
	one := func(image string) []string { return []string{image} }
	const (
		calicoCore = "cni kube-controllers node typha"
		calicoAll  = calicoCore + " csi node-driver-registrar pod2daemon-flexvol"
		noVolumes  = "flexVolumePath: None, kubeletVolumePluginPath: None"
	)
	certManager := func(version string) files {
		return makersChart("cert-manager", version, "acme.cert-manager.io", "image: {}")
	}
	cilium := func(version string) files {
		return makersChart("cilium", version, "cilium.io", "encryption: {type: ipsec}")
	}
	otel := func(version string) files {
		return makersChart("opentelemetry-operator", version, "github.com/open-telemetry/opentelemetry-operator", "manager: {image: {}, targetAllocatorImage: {}}")
	}
	prometheus := func(name, key string) files {
		return makersChart(name, "1.0.0", "--prometheus-config-reloader", "{prometheus: {enabled: true}, "+key+": {enabled: true}}")
	}
	trivy := makersChart("trivy-operator", "0.30.0", "github.com/aquasecurity/trivy-operator",
		"{operator: {vulnerabilityScannerEnabled: true}, trivy: {image: {registry: a.example, repository: sec/trivy, tag: 0.1.2}}}")
	velero := func(version string) files { return makersChart("velero", version, "velero.io", "image: {tag: v1.2.3}") }
	victoria := makersChart("victoria-metrics-operator", "v0.70.0", "github.com/VictoriaMetrics/operator", "image: {}")

	for name, tt := range map[string]struct {
		chart  files
		values string
		want   []string
		unseen string // a part of the warning, or "" for none
	}{
		"Calico on Docker Hub": {chart: calicoChart("v3.30.3"), want: each("docker.io/calico/", calicoAll, "v3.30.3")},
		"Calico on Quay":       {chart: calicoChart("v3.30.4"), want: each("quay.io/calico/", calicoAll, "v3.30.4")},
		"Calico's options": {
			chart:  calicoChart("v3.32.0"),
			values: "{installation: {" + noVolumes + "}, apiServer: {enabled: true}, goldmane: {enabled: true}, whisker: {enabled: true}}",
			want:   each("quay.io/calico/", calicoCore+" apiserver webhooks goldmane whisker whisker-backend", "v3.32.0"),
		},
		"Calico in the user's registry": {
			chart:  calicoChart("v3.31.0"),
			values: "installation: {registry: r.example/, imagePath: net, imagePrefix: c-, " + noVolumes + "}",
			want:   each("r.example/net/c-", calicoCore, "v3.31.0"),
		},
		"Calico told to use its defaults": {
			chart:  calicoChart("v3.31.0"),
			values: "installation: {registry: UseDefault, imagePath: UseDefault, imagePrefix: UseDefault}",
			want:   each("quay.io/calico/", calicoAll, "v3.31.0"),
		},
		"Calico with another operator": {
			chart: calicoChart("v3.31.0"), values: "tigeraOperator: {version: v2}",
			want: each("quay.io/calico/", calicoAll, "v3.31.0"), unseen: "version that you chose",
		},
		"Calico on Windows": {
			chart: calicoChart("v3.31.0"), values: "installation: {calicoNetwork: {windowsDataplane: HNS}}",
			want: each("quay.io/calico/", calicoAll, "v3.31.0"), unseen: "Windows",
		},
		"a Calico that is too old": {chart: calicoChart("v3.27.1"), unseen: "Calico's components"},
		"a Calico that is too new": {chart: calicoChart("v3.33.0"), unseen: "Calico's components"},

		"an old cert-manager": {chart: certManager("v1.10.2"), want: one("quay.io/jetstack/cert-manager-acmesolver:v1.10.2")},
		"a new cert-manager":  {chart: certManager("v1.11.0")},

		"Cilium":                        {chart: cilium("1.19.1")},
		"Cilium that starts ztunnel":    {chart: cilium("1.19.1"), values: "encryption: {type: ztunnel}", unseen: "ztunnel"},
		"Cilium that renders a ztunnel": {chart: cilium("1.19.2"), values: "encryption: {type: ztunnel}"},

		"Envoy Gateway":                  {chart: envoyChart("v1.8.0"), want: one("docker.io/envoyproxy/envoy:built-in")},
		"Envoy Gateway with its own":     {chart: envoyChart("v1.8.0"), values: "{tag: v2, global: {images: {envoyProxy: {image: a/envoy}}}}"},
		"an Envoy Gateway that is older": {chart: envoyChart("v1.7.0"), unseen: "an Envoy for each Gateway"},
		"Envoy Gateway with another controller": {
			chart: envoyChart("v1.8.0"), values: "tag: v2", want: one("docker.io/envoyproxy/envoy:built-in"), unseen: "version that you chose",
		},

		"Istio before profiles": {chart: istioChart("1.20.0"), want: one("hub.example/istio/proxyv2:1.2.3")},
		"Istio's variant":       {chart: istioChart("1.24.0"), values: "global: {variant: distroless}", want: one("hub.example/istio/proxyv2:1.2.3-distroless")},
		"Istio's image type over its tag and variant": {
			chart:  istioChart("1.24.0"),
			values: "{global: {tag: 2.0.0-debug, variant: distroless}, meshConfig: {defaultConfig: {image: {imageType: default}}}}",
			want:   one("hub.example/istio/proxyv2:2.0.0"),
		},
		"Istio's proxy in full": {chart: istioChart("1.24.0"), values: "global: {proxy: {image: 'r.example/proxy:1'}}", want: one("r.example/proxy:1")},

		"NVIDIA's driver":      {chart: gpuChart(), want: one("nvcr.io/n/toolkit:v1.2.3"), unseen: "the drivers"},
		"NVIDIA with the OS's": {chart: gpuChart(), values: "driver: {enabled: false}", want: one("nvcr.io/n/toolkit:v1.2.3")},

		"OpenTelemetry": {
			chart: otel("0.120.0"), want: one("ghcr.io/open-telemetry/opentelemetry-operator/target-allocator:0.120.0"), unseen: "instrumentation",
		},
		"an old OpenTelemetry": {chart: otel("0.113.1"), unseen: "instrumentation"},

		"the Prometheus stack": {chart: prometheus("kube-prometheus-stack", "prometheusOperator")},
		"Bitnami's Prometheus operator alone": {
			chart: prometheus("kube-prometheus", "operator"), values: "prometheus: {enabled: false}", unseen: "your own resources",
		},

		"Trivy": {chart: trivy, values: "global: {image: {registry: r.example}}", want: one("r.example/sec/trivy:0.1.2"), unseen: "databases"},

		"an old Velero": {chart: velero("8.7.2"), want: one("docker.io/velero/velero-restore-helper:v1.2.3")},
		"a new Velero":  {chart: velero("9.0.0")},

		"VictoriaMetrics": {
			chart: victoria, values: "{image: {tag: v0.71.0-fips}, global: {image: {registry: quay.io}}}",
			want: one("quay.io/victoriametrics/operator:config-reloader-v0.71.0"), unseen: "its agents",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := renderAndScan(request{pack(t, tt.chart), values(tt.values)}, func() {})
			if err != nil {
				t.Fatal(err)
			}
			checkNeeded(t, result.Images, tt.want)
			if !strings.Contains(result.Unseen, tt.unseen) || (result.Unseen == "") != (tt.unseen == "") || strings.Contains(result.Unseen, "may start") {
				t.Errorf("the warning is %q, want one with %q", result.Unseen, tt.unseen)
			}
		})
	}
}

func TestACustomResourcesVersionGivesItsImages(t *testing.T) {
	for _, tt := range []struct{ kind, spec, want string }{
		{"Elasticsearch.elasticsearch.k8s.elastic.co", "{version: 8.15.0}", "docker.elastic.co/elasticsearch/elasticsearch:8.15.0"},
		{"Elasticsearch.elasticsearch.k8s.elastic.co", "{version: 8.15.0, image: 'r.example/es:1'}", "r.example/es:1"},
		{
			"Kibana.kibana.k8s.elastic.co", "{version: 9.1.0, monitoring: {logs: {elasticsearchRefs: [{name: a}]}, metrics: {elasticsearchRefs: [{name: a}]}}}",
			"docker.elastic.co/kibana/kibana:9.1.0 docker.elastic.co/beats/filebeat:9.1.0 docker.elastic.co/beats/metricbeat:9.1.0",
		},
		{"Agent.agent.k8s.elastic.co", "{version: 8.19.0}", "docker.elastic.co/beats/elastic-agent:8.19.0"},
		{"Agent.agent.k8s.elastic.co", "{version: 9.0.0}", "docker.elastic.co/elastic-agent/elastic-agent:9.0.0"},
		{"ApmServer.apm.k8s.elastic.co", "{version: 9.0.0}", "docker.elastic.co/apm/apm-server:9.0.0"},
		{"Beat.beat.k8s.elastic.co", "{version: 9.0.0, type: heartbeat}", "docker.elastic.co/beats/heartbeat:9.0.0"},
		{"EnterpriseSearch.enterprisesearch.k8s.elastic.co", "{version: 8.1.0}", "docker.elastic.co/enterprise-search/enterprise-search:8.1.0"},
		{"Logstash.logstash.k8s.elastic.co", "{version: 9.0.0}", "docker.elastic.co/logstash/logstash:9.0.0"},
		{"Kibana.other.example", "{version: 9.0.0}", ""},

		{"Grafana.grafana.integreatly.org", "{version: 12.1.0}", "docker.io/grafana/grafana:12.1.0"},
		{"Grafana.grafana.integreatly.org", "{version: 'r.example/grafana:1'}", "r.example/grafana:1"},
		{"Grafana.grafana.integreatly.org", "{external: {url: 'http://grafana'}}", ""},

		{"Prometheus.monitoring.coreos.com", "{version: 3.1.0, thanos: {version: v0.3.0}}", "quay.io/prometheus/prometheus:v3.1.0 quay.io/thanos/thanos:v0.3.0"},
		{"Prometheus.monitoring.coreos.com", "{version: v3.1.0, image: 'r.example/p:1'}", "r.example/p:1"},
		{"Prometheus.monitoring.coreos.com", "{baseImage: r.example/p, tag: old}", "r.example/p:old"},
		{"PrometheusAgent.monitoring.coreos.com", "{version: v3.1.0}", "quay.io/prometheus/prometheus:v3.1.0"},
		{"Alertmanager.monitoring.coreos.com", "{version: v0.28.0}", "quay.io/prometheus/alertmanager:v0.28.0"},
		{"ThanosRuler.monitoring.coreos.com", "{version: v0.3.0}", "quay.io/thanos/thanos:v0.3.0"},

		{"VMSingle.operator.victoriametrics.com", "{image: {tag: v1.2.3}}", "docker.io/victoriametrics/victoria-metrics:v1.2.3"},
		{"VMAgent.operator.victoriametrics.com", "{componentVersion: v1.2.3}", "docker.io/victoriametrics/vmagent:v1.2.3"},
		{"VMAlertmanager.operator.victoriametrics.com", "{image: {tag: v0.28.0}}", "docker.io/prom/alertmanager:v0.28.0"},
		{
			"VMCluster.operator.victoriametrics.com",
			"{clusterVersion: v1.2.3-cluster, license: {keyRef: {name: a}}, vmselect: {}, vmstorage: {image: {repository: r.example/s, tag: own}}}",
			"docker.io/victoriametrics/vmselect:v1.2.3-enterprise-cluster r.example/s:own",
		},
	} {
		t.Run(tt.kind+" "+tt.spec, func(t *testing.T) {
			result := inResource(t, tt.kind, tt.spec)
			checkNeeded(t, result.Images, strings.Fields(tt.want))
			if result.Unseen {
				t.Error("it has a warning")
			}
		})
	}
}

func TestACustomResourceThatLeavesItsImageToTheOperatorHasAWarning(t *testing.T) {
	for kind, spec := range map[string]string{
		"Elasticsearch.elasticsearch.k8s.elastic.co": "{}",
		"GatewayAPI.operator.tigera.io":              "{}",
		"Grafana.grafana.integreatly.org":            "{}",
		"Prometheus.monitoring.coreos.com":           "{replicas: 1}",
		"VMAuth.operator.victoriametrics.com":        "{replicaCount: 1}",
	} {
		if result := inResource(t, kind, spec); !result.Unseen || len(result.Images) > 0 {
			t.Errorf("%s: got %+v", kind, result)
		}
	}
}

// inResource takes the kind as KIND.GROUP.
func inResource(t *testing.T, kind, spec string) ObjectResult {
	t.Helper()
	kind, group, _ := strings.Cut(kind, ".")
	var fields map[string]any
	if err := yaml.Unmarshal([]byte(spec), &fields); err != nil {
		t.Fatal(err)
	}
	return InObject(map[string]any{"apiVersion": group + "/v1", "kind": kind, "spec": fields}, nil)
}

// checkNeeded compares the images that are not optional, in any order.
func checkNeeded(t *testing.T, images []Image, want []string) {
	t.Helper()
	var got []string
	for _, image := range images {
		if image.Kind != Optional {
			got = append(got, image.Image)
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); diff != "" {
		t.Errorf("images (-want +got):\n%s", diff)
	}
}
