//go:build cluster

package cluster

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

const (
	// kubeDir is in the world's own /run, so the mounts of pods go with the world.
	kubeDir = "/run/kubernetes"

	// kubeconfigFile works wherever the file kubeCAFile has the same path.
	kubeconfigFile = kubeDir + "/kubeconfig"
	kubeCAFile     = kubeDir + "/pki/apiserver.crt"

	adminKubeconfig = `
apiVersion: v1
kind: Config
current-context: world
contexts: [{name: world, context: {cluster: world, user: admin}}]
clusters: [{name: world, cluster: {server: "https://` + nodeIP + `:6443", certificate-authority: ` + kubeCAFile + `}}]
users: [{name: admin, user: {token: admin-token}}]
`
)

// startAPIServer runs etcd and Kubernetes' API server on nodeIP, and returns kubectl once they are ready.
func startAPIServer(t *testing.T) *Client {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		t.Fatal(err)
	}
	etcd, server, kubectl := NewClient(t, "etcd"), NewClient(t, "kube-apiserver"), NewClient(t, "kubectl")
	etcd.Dir, server.Dir = kubeDir, kubeDir
	server.Env, kubectl.Env = []string{noProxy}, []string{noProxy, "KUBECONFIG=" + kubeconfigFile}
	server.Write("accounts.key", pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	server.Write("sa.pub", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))
	server.Write("tokens", []byte("admin-token,admin,admin,system:masters\n"))
	server.Write("kubeconfig", []byte(adminKubeconfig))

	etcd.Background(Args("--data-dir etcd --unsafe-no-fsync --log-level error")...)
	server.Background(Args(`--etcd-servers http://127.0.0.1:2379 --cert-dir pki --advertise-address ` + nodeIP + `
		--service-cluster-ip-range 203.0.113.0/24 --token-auth-file tokens --authorization-mode RBAC --kubelet-preferred-address-types InternalIP
		--service-account-issuer https://kubernetes.default.svc --service-account-key-file sa.pub --service-account-signing-key-file accounts.key`)...)
	Eventually(t, "the API server", func() bool {
		return kubectl.Try("get", "--raw", "/readyz").Code == 0 && kubectl.Try("get", "namespace", "kube-public").Code == 0
	})
	return kubectl
}
