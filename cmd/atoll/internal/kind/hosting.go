package kind

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// Where tools such as Tilt look for a cluster's registry:
// https://github.com/kubernetes/enhancements/tree/master/keps/sig-cluster-lifecycle/generic/1755-communicating-a-local-registry
const (
	hostingNamespace = "kube-public"
	hostingName      = "local-registry-hosting"
	hostingKey       = "localRegistryHosting.v1"
	hostingTitle     = "the ConfigMap " + hostingNamespace + "/" + hostingName
	hostingHelp      = "https://github.com/atoll/atoll/blob/main/docs/kind.md"

	managerLabel = "app.kubernetes.io/managed-by"
	manager      = "atoll"
)

type hosting struct {
	Host                   string `json:"host"`
	HostFromClusterNetwork string `json:"hostFromClusterNetwork"`
	Help                   string `json:"help"`
}

func isAtolls(m *corev1.ConfigMap) bool { return m != nil && m.Labels[managerLabel] == manager }

// readHosting returns nil if the cluster has published no registry.
func (c cluster) readHosting(ctx context.Context) (published *corev1.ConfigMap, err error) {
	answer, err := c.kubectl("get", "configmap", hostingName, "--namespace", hostingNamespace, "--ignore-not-found", "--output", "json").run(ctx)
	if err != nil {
		return nil, fmt.Errorf("cluster %s does not answer (%w); wait until it is ready, and run this again", c.name, err)
	}
	if len(answer) > 0 {
		err = json.Unmarshal(answer, &published)
	}
	return published, err
}

func (r *run) publish(ctx context.Context, c cluster, published *corev1.ConfigMap) error {
	document, err := yaml.Marshal(hosting{Host: r.Host, HostFromClusterNetwork: r.ClusterHost, Help: hostingHelp})
	switch {
	case err != nil:
		return err
	case published != nil && published.Data[hostingKey] == string(document):
		return nil
	case published != nil && !isAtolls(published):
		r.warn("%s is not Atoll's, and is left as it is; for tools to find Atoll, delete it and run this again", hostingTitle)
		return nil
	}
	manifest, err := json.Marshal(corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: hostingName, Namespace: hostingNamespace, Labels: map[string]string{managerLabel: manager}},
		Data:       map[string]string{hostingKey: string(document)},
	})
	if err != nil {
		return err
	}
	apply := c.kubectl("apply", "--filename", "-")
	apply.stdin = bytes.NewReader(manifest)
	return r.change("publish "+hostingTitle, func() error { return apply.do(ctx) })
}

func (r *run) unpublish(ctx context.Context, c cluster) error {
	published, err := c.readHosting(ctx)
	if err != nil || !isAtolls(published) {
		return err
	}
	return r.change("delete "+hostingTitle, func() error {
		return c.kubectl("delete", "configmap", hostingName, "--namespace", hostingNamespace).do(ctx)
	})
}
