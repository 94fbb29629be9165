package bucket

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"reflect"
	"time"

	"github.com/aws/aws-sdk-go/aws/client"
	"github.com/aws/aws-sdk-go/aws/request"
	"github.com/aws/aws-sdk-go/service/s3"
	s3driver "github.com/distribution/distribution/v3/registry/storage/driver/s3-aws"

	"github.com/atoll/atoll/config"
)

const (
	connectTimeout = 3 * time.Second
	retries        = 2

	// stallTimeout is how long a connection may carry nothing. S3 is silent while it copies.
	stallTimeout = time.Minute

	idleConnections = 128
)

// connect returns distribution's driver and the SDK's client inside it. It sends nothing yet.
func connect(ctx context.Context, cfg config.S3, keys *keys) (*s3driver.Driver, *s3.S3, error) {
	given, err := keys.Retrieve()
	if err != nil {
		return nil, nil, err
	}
	transport, err := newTransport(cfg)
	if err != nil {
		return nil, nil, err
	}
	signed, err := findSigning(cfg, keys, transport)
	if err != nil {
		return nil, nil, err
	}
	stock, err := s3driver.New(ctx, s3driver.DriverParameters{
		AccessKey: given.AccessKeyID, SecretKey: given.SecretAccessKey, V4Auth: cfg.V4Auth,
		Bucket: cfg.Bucket, RootDirectory: cfg.RootDirectory, Region: signed.region,
		RegionEndpoint: cfg.RegionEndpoint, RedirectEndpoint: cfg.RedirectEndpoint, Secure: cfg.Secure,
		ForcePathStyle: cfg.ForcePathStyle, UseDualStack: cfg.UseDualStack, UseFIPSEndpoint: cfg.UseFIPSEndpoint, Accelerate: cfg.Accelerate,
		Encrypt: cfg.Encrypt, KeyID: cfg.KeyID, StorageClass: cfg.StorageClass, ObjectACL: cfg.ObjectACL, UserAgent: cfg.UserAgent,
		ChunkSize:                   int(cfg.ChunkSize),
		MultipartCopyChunkSize:      cfg.MultipartCopyChunkSize,
		MultipartCopyThresholdSize:  cfg.MultipartCopyThresholdSize,
		MultipartCopyMaxConcurrency: int64(cfg.MultipartCopyMaxConcurrency),
	})
	if err != nil {
		return nil, nil, err
	}
	// The driver has no parameter for its HTTP client, which would wait for ever, keep two
	// connections and know no private CA. The field is exported, but its struct's type is not.
	sdk := reflect.ValueOf(stock.StorageDriver).Elem().FieldByName("S3").Interface().(*s3.S3)
	sdk.Config.HTTPClient = &http.Client{Transport: transport}
	sdk.Retryer = client.DefaultRetryer{NumMaxRetries: retries}
	sdk.Handlers.Build.PushBack(func(r *request.Request) { fixHeaders(r.HTTPRequest.Header, cfg) })
	sdk.Config.Credentials = signed.credentials
	return stock, sdk, nil
}

// fixHeaders corrects what distribution's driver says of a new object.
func fixHeaders(header http.Header, cfg config.S3) {
	// It is the default, and a bucket with ACLs turned off, as new ones are, may refuse it.
	if header.Get("X-Amz-Acl") == s3.ObjectCannedACLPrivate {
		header.Del("X-Amz-Acl")
	}
	// The driver leaves the key out when it goes on with an upload whose last part was short.
	if header.Get("X-Amz-Server-Side-Encryption") == s3.ServerSideEncryptionAwsKms {
		header.Set("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", cfg.KeyID)
	}
}

func newTransport(cfg config.S3) (*http.Transport, error) {
	trust := &tls.Config{InsecureSkipVerify: cfg.SkipVerify}
	// The SDK applies its variable only to the client that this one replaces.
	if file := cmp.Or(cfg.CAFile, os.Getenv("AWS_CA_BUNDLE")); file != "" {
		text, err := config.ReadPEM(file)
		if err != nil {
			return nil, err
		}
		trust.RootCAs = x509.NewCertPool()
		if !trust.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no PEM certificate; name the file with the CA of the S3 store in caFile", file)
		}
	}
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSClientConfig:       trust,
		MaxIdleConnsPerHost:   idleConnections,
		IdleConnTimeout:       stallTimeout / 2,
		ExpectContinueTimeout: time.Second,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return timeoutConn{conn}, nil
		},
	}, nil
}

// timeoutConn fails once it has waited for stallTimeout.
type timeoutConn struct{ net.Conn }

func (c timeoutConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // fails only where Read does too
	return c.Conn.Read(p)
}

func (c timeoutConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}
