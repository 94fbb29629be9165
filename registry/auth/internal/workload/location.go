package workload

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/atoll/atoll/config"
)

// Limits on an issuer's answers.
const (
	maxAnswerBytes = 1 << 20
	maxHeaderBytes = 64 << 10
	maxRedirects   = 5
)

// location is all of an entry that decides which keys are fetched.
type location struct {
	issuer, keysURL, ca, tokenFile string
}

func (l location) fetch(ctx context.Context) ([]config.IssuerKey, error) {
	client := l.client()
	keysURL, err := l.findKeys(ctx, client)
	if err != nil {
		return nil, err
	}
	text, err := l.get(ctx, client, keysURL)
	if err != nil {
		return nil, err
	}
	keys, err := config.ParseJWKS(text)
	if err != nil {
		return nil, fmt.Errorf("%s: the answer %w; set keysURL to where the issuer has its keys", keysURL, err)
	}
	return keys, nil
}

// findKeys follows https://openid.net/specs/openid-connect-discovery-1_0.html#ProviderConfig.
func (l location) findKeys(ctx context.Context, client *http.Client) (string, error) {
	if l.keysURL != "" {
		return l.keysURL, nil
	}
	address := strings.TrimSuffix(l.issuer, "/") + config.DiscoveryPath
	text, err := l.get(ctx, client, address)
	if err != nil {
		return "", err
	}
	var document struct {
		Issuer  string `json:"issuer"`
		KeysURL string `json:"jwks_uri"`
	}
	switch {
	case json.Unmarshal(text, &document) != nil || document.KeysURL == "":
		return "", fmt.Errorf("%s: the answer is no discovery document; check issuer, or set keysURL", address)
	case document.Issuer != l.issuer:
		return "", fmt.Errorf("%s: it is of the issuer %.200q; write that as issuer, or set keysURL", address, document.Issuer)
	case !config.SafeForKeys(document.KeysURL), isHTTPS(l.issuer) && !isHTTPS(document.KeysURL):
		return "", fmt.Errorf("%s: its jwks_uri %.200q is no https:// URL; set keysURL or keysFile", address, document.KeysURL)
	}
	return document.KeysURL, nil
}

func isHTTPS(address string) bool { return strings.HasPrefix(strings.ToLower(address), "https://") }

// get sends the token in tokenFile, which the config allows only beside keysURL.
func (l location) get(ctx context.Context, client *http.Client, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if l.tokenFile != "" {
		token, err := config.Secret{File: l.tokenFile}.Read()
		if err != nil {
			return nil, fmt.Errorf("tokenFile: %w", err)
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, remedyFor(err))
	}
	defer response.Body.Close()
	switch status := response.StatusCode; status {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%s: the answer is %d; set keysURL, and a tokenFile whose token may read it", address, status)
	default:
		return nil, fmt.Errorf("%s: the answer is %d; if that lasts, check issuer and keysURL", address, status)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", address, err, remedyFor(err))
	}
	if len(text) > maxAnswerBytes {
		return nil, fmt.Errorf("%s: the answer is larger than the limit of %d MiB; check issuer and keysURL", address, maxAnswerBytes>>20)
	}
	return text, nil
}

var errRedirect = errors.New("a redirect leaves the host, or has no end")

func remedyFor(err error) string {
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "name the issuer's CA in caFile"
	case errors.Is(err, errRedirect):
		return "set keysURL to where the keys are"
	default:
		return "check the network, HTTPS_PROXY and NO_PROXY, or use keysFile"
	}
}

// client keeps no connection, since the next fetch is minutes away.
//
// It takes its proxy from the environment. An issuer is no upstream, so neither upstreams nor offline applies.
func (l location) client() *http.Client {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(l.ca))
	return &http.Client{
		CheckRedirect: stayOnHost,
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			TLSClientConfig:        &tls.Config{RootCAs: roots},
			TLSHandshakeTimeout:    fetchTimeout, // a handshake outlives its request
			DisableKeepAlives:      true,
			MaxResponseHeaderBytes: maxHeaderBytes,
		},
	}
}

// stayOnHost keeps a redirect from taking the token elsewhere, or the keys off HTTPS.
func stayOnHost(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(via) > maxRedirects {
		return errRedirect
	}
	return nil
}
