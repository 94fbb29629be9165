package upstream

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// LogsInToRegistry reports whether the config has a login or a client certificate for host, and host
// answers as a registry. It asks only if there is such a login, and does not send its password.
func (p *Pool) LogsInToRegistry(ctx context.Context, host string) (registry bool, err error) {
	t := p.start(ctx, &url.URL{Scheme: "https", Host: host, Path: apiRoot + "/"}, Via{Access: Configured}, true)
	if !t.hasLogin() && t.tls.certFile == "" {
		return false, nil
	}
	err = p.retrier().do(ctx, func() error {
		resp, err := p.roundTrip(ctx, t, request{method: http.MethodGet}, grant{})
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests {
			return statusFailure(t, grant{}, resp)
		}
		challenge := strings.ToLower(resp.Header.Get("Www-Authenticate"))
		registry = resp.Header.Get("Docker-Distribution-Api-Version") != "" || strings.HasPrefix(challenge, "bearer ")
		return nil
	})
	return registry, about(host, err)
}
