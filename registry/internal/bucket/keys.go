package bucket

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go/aws"
	"github.com/aws/aws-sdk-go/aws/credentials"
	"github.com/aws/aws-sdk-go/aws/endpoints"
	"github.com/aws/aws-sdk-go/aws/session"

	"github.com/atoll/atoll/config"
)

// keyLifetime is how long it takes to notice a new key in a file.
const keyLifetime = 5 * time.Second

// keys gives the SDK the config's keys, and follows them as they are rotated.
type keys struct {
	credentials.Expiry
	access, secret config.Secret

	mu   sync.Mutex
	last credentials.Value
}

func (k *keys) Retrieve() (credentials.Value, error) {
	access, accessErr := k.access.Read()
	secret, secretErr := k.secret.Read()
	k.SetExpiration(time.Now().Add(keyLifetime), 0)
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := errors.Join(accessErr, secretErr); err == nil {
		k.last = credentials.Value{AccessKeyID: access, SecretAccessKey: secret}
	} else if !k.last.HasKeys() { // else a file is being replaced
		return k.last, fmt.Errorf("reading its keys: %w", err)
	}
	return k.last, nil
}

// hide takes the keys out of a store's words, since some quote the request.
func (k *keys) hide(text string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.last.HasKeys() {
		return text
	}
	return strings.NewReplacer(k.last.SecretAccessKey, "***", k.last.AccessKeyID+"/", "***/").Replace(text)
}

// roleKeys trades a pod's token for keys. The driver's own session would wait for them for
// ever, know no private CA, and ask the global token service, which a private VPC cannot reach.
func roleKeys(cfg config.S3, transport *http.Transport) (*credentials.Credentials, error) {
	s, err := session.NewSession(tokenService(cfg).WithHTTPClient(&http.Client{Transport: transport}))
	if err != nil {
		return nil, err
	}
	return s.Config.Credentials, nil
}

var atAWS = regexp.MustCompile(`(?i)\.amazonaws\.com(\.cn)?(:\d+)?$`)

// tokenService says where roles are assumed. MinIO and Ceph answer that at the store's own
// endpoint, and AWS does not.
func tokenService(cfg config.S3) *aws.Config {
	service := aws.NewConfig().WithRegion(cfg.Region).WithSTSRegionalEndpoint(endpoints.RegionalSTSEndpoint)
	if cfg.RegionEndpoint != "" && !atAWS.MatchString(cfg.RegionEndpoint) {
		return service.WithEndpoint(cfg.RegionEndpoint).WithDisableSSL(!cfg.Secure)
	}
	if cfg.UseFIPSEndpoint {
		service.UseFIPSEndpoint = endpoints.FIPSEndpointStateEnabled
	}
	return service
}
