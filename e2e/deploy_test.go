package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	. "github.com/atoll/atoll/e2e/harness"
)

var atollChart = filepath.Join(Root(), "deploy", "chart")

const (
	bucketValues = "replicas: 3\nconfig: {storage: {s3: {bucket: b, region: r}}}"

	// everyValue sets those that the manual's examples leave alone.
	everyValue = `
image: {repository: "registry.corp:5000/atoll", tag: "1.10", digest: "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"}
imagePullSecrets: [{name: pull}]
config:
  offline: true
  transparent: true
  charts: [{repo: "https://charts.test", name: web, versions: "1.10", values: [odd.yaml]}]
files: {odd.yaml: "  text: '{{ .Release.Name }}'\r\n  # ---\r\n\r\n"}
persistence: {existingClaim: restored}
service: {type: NodePort, port: 80, nodePort: 30500, clusterIP: 192.0.2.9, annotations: {a: b}, upstreamPorts: [443, 80]}
dnsPolicy: Default
dnsConfig: {nameservers: [192.0.2.53]}
env: [{name: GOMAXPROCS, value: "2"}]
extraVolumes: [{name: inbox, emptyDir: {}}]
extraVolumeMounts: [{name: inbox, mountPath: /inbox}]
serviceAccountName: account
podLabels: {team: a, app.kubernetes.io/name: other}
podAnnotations: {a: b}
nodeSelector: {disk: large}
affinity: {nodeAffinity: {}}
tolerations: [{operator: Exists}]
priorityClassName: high`
)

// renderResource returns the resource of one template, which must have only its kind's fields.
func renderResource[T any](t *testing.T, release, template, values string) (resource T) {
	t.Helper()
	helm := NewClient(t, "helm4")
	text := helm.Run("template", release, atollChart, "--namespace", "infra", "--show-only", "templates/"+template, "--values", helm.Write("values.yaml", []byte(values)))
	if err := yaml.UnmarshalStrict([]byte(text), &resource); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return resource
}

// renderConfig returns atoll.yaml as the chart's pods would read it, and the files beside it.
func renderConfig(t *testing.T, release, values string) map[string]string {
	t.Helper()
	return renderResource[corev1.ConfigMap](t, release, "configmap.yaml", values).Data
}

func TestTheChartPassesStrictLint(t *testing.T) {
	t.Parallel()
	EachHelm(t, func(_ *testing.T, helm *Client) {
		for _, values := range []string{"", bucketValues, everyValue} {
			helm.Run("lint", "--strict", atollChart, "--values", helm.Write("values.yaml", []byte(values)))
		}
	})
}

func TestTheChartPassesOnEveryValue(t *testing.T) {
	t.Parallel()
	files, atoll := renderConfig(t, "atoll", everyValue), NewClient(t, "atoll")
	for name, text := range files {
		atoll.Write(name, []byte(text))
	}
	atoll.Env = []string{"ATOLL_DATA=" + t.TempDir()}
	status := Decode[Status](t, atoll.Run("status", "--json"))
	if want := "  text: '{{ .Release.Name }}'\r\n  # ---\r\n\r\n"; files["odd.yaml"] != want || !status.Offline {
		t.Errorf("the files are %q", files)
	}
	Contains(t, files["atoll.yaml"], `versions: "1.10"`)

	set := renderResource[appsv1.StatefulSet](t, "atoll", "statefulset.yaml", everyValue).Spec
	Contains(t, set.Template.String(), "registry.corp:5000/atoll:1.10@sha256:e3b0", "Name:pull", "ClaimName:restored", "http://atoll.infra.svc:80,", "GOMAXPROCS",
		"MountPath:/inbox", "ServiceAccountName:account", "team:a", "app.kubernetes.io/name:atoll", "disk: large", "&NodeAffinity", "Operator:Exists", "PriorityClassName:high",
		"DNSPolicy:Default", "192.0.2.53")
	if len(set.VolumeClaimTemplates) > 0 {
		t.Error("there is a claim besides the user's")
	}
	service := renderResource[corev1.Service](t, "atoll", "service.yaml", everyValue)
	Contains(t, service.String(), "Type:NodePort", "Port:80,", "NodePort:30500", "ClusterIP:192.0.2.9", "a:b")
	if ports := service.Spec.Ports; len(ports) != 2 || ports[1].Port != 443 || ports[1].TargetPort != ports[0].TargetPort {
		t.Errorf("the ports are %v", ports)
	}
}

func TestTheChartsLeaderIsItsFirstPodWhateverTheReleaseIsCalled(t *testing.T) {
	t.Parallel()
	release := "a.b" + strings.Repeat("c", 48) + "-d"
	name := "a-b" + strings.Repeat("c", 48) + "-0"
	Contains(t, renderConfig(t, release, bucketValues)["atoll.yaml"], "leader: https://"+name+".infra.svc:5000\n")
	service := renderResource[corev1.Service](t, release, "leader.yaml", bucketValues)
	if service.Name != name || service.Spec.Selector[appsv1.StatefulSetPodNameLabel] != name {
		t.Errorf("the service %s selects %v", service.Name, service.Spec.Selector)
	}
}

func TestTheChartRefusesValuesThatWouldNotWork(t *testing.T) {
	t.Parallel()
	helm := NewClient(t, "helm4")
	for values, want := range map[string]string{
		"replicas: 2":     "set config.storage.s3",
		"replicaCount: 2": "replicaCount",
		bucketValues + "\npersistence: {existingClaim: one}": "cannot share a data folder",
		bucketValues + "\ndnsPolicy: Default":                "find their leader",
		"persistence: {enabled: false, existingClaim: one}":  "would not be used",
		"config: {listen: [':80']}":                          "service.port",
		"config: {charts: [{versions: 1.10}]}":               "/config/charts/0/versions",
		"config: {images: {repo: a, versions: 1.10}}":        "/config/images/versions",
		"files: {atoll.yaml: ''}":                            "under config",
		"service: {nodePort: 30500}":                         "service.type: NodePort",
	} {
		helm.Exit(1, []string{"template", atollChart, "--values", helm.Write("values.yaml", []byte(values))}, want)
	}
}
