// Command operator is a small Kubernetes operator for the cluster tests. For each Cache in its
// namespace it starts a pod, whose image nothing names but this file.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

const cacheImage = "quay.io/team/cache-server:7.2"

const accountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"

func main() {
	api, err := connect()
	if err != nil {
		log.Fatal(err)
	}
	for range time.Tick(200 * time.Millisecond) {
		if err := api.reconcile(); err != nil {
			log.Print(err)
		}
	}
}

type apiServer struct {
	client    *http.Client
	url       string
	token     string
	namespace string
}

func connect() (*apiServer, error) {
	ca, caErr := os.ReadFile(accountDir + "ca.crt")
	token, tokenErr := os.ReadFile(accountDir + "token")
	namespace, namespaceErr := os.ReadFile(accountDir + "namespace")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &apiServer{
		client:    &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, Timeout: 2 * time.Second},
		url:       "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")),
		token:     string(token),
		namespace: string(namespace),
	}, errors.Join(caErr, tokenErr, namespaceErr)
}

func (a *apiServer) reconcile() error {
	answer, err := a.call(http.MethodGet, "/apis/team.test/v1/namespaces/"+a.namespace+"/caches", "")
	if err != nil {
		return err
	}
	var caches struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	if err := json.Unmarshal(answer, &caches); err != nil {
		return err
	}
	for _, cache := range caches.Items {
		pod := fmt.Sprintf(`{"metadata": {"name": %q}, "spec": {"terminationGracePeriodSeconds": 0, "containers": [{"name": "cache", "image": %q}]}}`,
			cache.Metadata.Name, cacheImage)
		if _, err := a.call(http.MethodPost, "/api/v1/namespaces/"+a.namespace+"/pods", pod); err != nil {
			return err
		}
	}
	return nil
}

// call takes a conflict for success, since it means that the object is there already.
func (a *apiServer) call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, a.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest && response.StatusCode != http.StatusConflict {
		return nil, fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return io.ReadAll(response.Body)
}
