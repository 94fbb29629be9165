package bucket

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go/aws"
	"github.com/aws/aws-sdk-go/aws/credentials"
	"github.com/aws/aws-sdk-go/aws/defaults"
	"github.com/aws/aws-sdk-go/aws/ec2metadata"
	"github.com/aws/aws-sdk-go/aws/endpoints"
	"github.com/aws/aws-sdk-go/aws/request"
	"github.com/aws/aws-sdk-go/aws/session"
	"github.com/aws/aws-sdk-go/service/sso"
	"github.com/aws/aws-sdk-go/service/ssooidc"
	"github.com/aws/aws-sdk-go/service/sts"

	"github.com/atoll/atoll/config"
)

const (
	// defaultRegion is what stores other than AWS expect, unless they are set up otherwise.
	defaultRegion = "us-east-1"

	// metadataTimeout is the SDK's own limit, which it drops when it is given a client. In a container
	// the first request may get no answer, and the older protocol is tried only after that.
	metadataTimeout = time.Second
)

// signing is what requests to the store are signed with.
type signing struct {
	region      string
	credentials *credentials.Credentials
}

// findSigning takes from the config, and what that leaves open from where the AWS CLI does.
func findSigning(cfg config.S3, keys *keys, store *http.Transport) (signing, error) {
	needsRegion := cfg.Region == "" && cfg.RegionEndpoint == ""
	if keys.inConfig() && !needsRegion {
		return signing{cmp.Or(cfg.Region, defaultRegion), credentials.NewCredentials(keys)}, nil
	}
	// A profile that gives nothing is not read, so that a mistake in it does no harm.
	profiles := session.SharedConfigEnable
	if keysInEnvironment() && !needsRegion {
		profiles = session.SharedConfigStateFromEnv
		cfg.Region = cmp.Or(cfg.Region, defaultRegion)
	}
	s, err := newSession(cfg, profiles, store)
	if err != nil {
		return signing{}, err
	}
	region := aws.StringValue(s.Config.Region)
	if region == "" && needsRegion {
		return signing{}, errors.New("it has no region; set storage.s3.region, AWS_REGION or the profile's region for AWS, or storage.s3.regionendpoint for any other store")
	}
	var provider credentials.Provider = foundKeys{s.Config.Credentials, keys}
	if keys.inConfig() {
		provider = keys
	}
	return signing{cmp.Or(region, defaultRegion), credentials.NewCredentials(provider)}, nil
}

func keysInEnvironment() bool {
	_, err := credentials.NewEnvCredentials().Get()
	return err == nil || os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != ""
}

// newSession replaces the driver's own session. That reads no profile, would wait for keys
// for ever, knows no private CA, and asks the global token service, which a private VPC cannot reach.
func newSession(cfg config.S3, profiles session.SharedConfigState, store *http.Transport) (*session.Session, error) {
	// The store's caFile and skipverify do not speak for the SSO portal.
	transport, err := newTransport(config.S3{})
	if err != nil {
		return nil, err
	}
	transport.DisableKeepAlives = true
	handlers := defaults.Handlers()
	handlers.Build.PushBack(func(r *request.Request) {
		switch r.ClientInfo.ServiceName {
		case sts.ServiceName:
			r.Config.HTTPClient = &http.Client{Transport: store}
		case ec2metadata.ServiceName:
			r.Config.HTTPClient = &http.Client{Timeout: metadataTimeout}
		}
	})
	s, err := session.NewSessionWithOptions(session.Options{
		Config:                     *tokenServices(cfg).WithHTTPClient(&http.Client{Transport: transport}),
		SharedConfigState:          profiles,
		Handlers:                   handlers,
		CredentialsProviderOptions: &session.CredentialsProviderOptions{ProcessProviderOptions: keepArguments},
	})
	if err != nil {
		return nil, errors.New(whyNoSession(err))
	}
	// The SDK has put the profile's ca_bundle there.
	store.TLSClientConfig.RootCAs = cmp.Or(store.TLSClientConfig.RootCAs, transport.TLSClientConfig.RootCAs)
	return s, nil
}

var atAWS = regexp.MustCompile(`(?i)\.amazonaws\.com(\.cn)?(:\d+)?$`)

// endpointVariables are the AWS CLI's, which this SDK does not know.
var endpointVariables = map[string]string{
	sts.EndpointsID:     "AWS_ENDPOINT_URL_STS",
	sso.EndpointsID:     "AWS_ENDPOINT_URL_SSO",
	ssooidc.EndpointsID: "AWS_ENDPOINT_URL_SSO_OIDC",
}

// tokenServices says where keys are asked for. MinIO and Ceph grant roles at the store's own
// endpoint, and AWS does not. An SSO login never goes to the store.
func tokenServices(cfg config.S3) *aws.Config {
	resolve := func(service, region string, options ...func(*endpoints.Options)) (endpoints.ResolvedEndpoint, error) {
		region = cmp.Or(region, defaultRegion)
		if url := os.Getenv(endpointVariables[service]); url != "" {
			return endpoints.ResolvedEndpoint{URL: url, SigningRegion: region}, nil
		}
		if service == sts.EndpointsID && cfg.RegionEndpoint != "" && !atAWS.MatchString(cfg.RegionEndpoint) {
			return endpoints.ResolvedEndpoint{URL: endpoints.AddScheme(cfg.RegionEndpoint, !cfg.Secure), SigningRegion: region}, nil
		}
		return endpoints.DefaultResolver().EndpointFor(service, region, options...)
	}
	services := aws.NewConfig().
		WithRegion(cfg.Region).
		WithMaxRetries(retries).
		WithEndpointResolver(endpoints.ResolverFunc(resolve)).
		WithSTSRegionalEndpoint(endpoints.RegionalSTSEndpoint)
	if cfg.UseFIPSEndpoint {
		services.UseFIPSEndpoint = endpoints.FIPSEndpointStateEnabled
	}
	return services
}
