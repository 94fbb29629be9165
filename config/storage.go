package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Storage says where content is kept. Its zero value means the data folder.
type Storage struct {
	S3 S3

	// Redirect sends clients to the bucket for blobs.
	Redirect bool
}

// InBucket reports whether content is kept in S3.
func (s Storage) InBucket() bool { return s.S3.Bucket != "" }

// S3 holds the parameters of distribution's driver, which are described in
// https://distribution.github.io/distribution/storage-drivers/s3/.
type S3 struct {
	Bucket        string
	RootDirectory string // "" or a path that begins with a slash
	Region        string // "" leaves it to the AWS profile

	RegionEndpoint   string
	RedirectEndpoint string
	ForcePathStyle   bool
	UseDualStack     bool
	UseFIPSEndpoint  bool
	Accelerate       bool

	Secure     bool
	SkipVerify bool
	CAFile     string

	// With neither key, they are looked for where the AWS CLI looks.
	AccessKey Secret
	SecretKey Secret
	V4Auth    bool

	Encrypt      bool
	KeyID        string
	StorageClass string
	ObjectACL    string
	UserAgent    string

	ChunkSize                   int64
	MultipartCopyChunkSize      int64
	MultipartCopyThresholdSize  int64
	MultipartCopyMaxConcurrency int
}

// String returns the place as a URL, like s3://bucket/folder.
func (s S3) String() string { return "s3://" + s.Bucket + s.RootDirectory }

// S3 takes parts of these sizes, but for the last.
const (
	smallestPart = 5 << 20
	largestPart  = 5 << 30
)

func (l *loader) storage(v value) error {
	s := &l.cfg.Storage
	if err := (fields{"s3": l.s3, "redirect": scalar(&s.Redirect, boolean)}).decode(v); err != nil {
		return err
	}
	if s.Redirect && !s.InBucket() {
		return v.errorf("redirect sends clients to a bucket; add s3, or remove it")
	}
	return nil
}

func (l *loader) s3(v value) error {
	s := &l.cfg.Storage.S3
	// AWS takes 10,000 parts, so the default chunk size allows a layer of 97 GiB. Each upload holds one chunk in memory.
	*s = S3{
		Secure: true, V4Auth: true, StorageClass: "STANDARD", ObjectACL: "private",
		ChunkSize: 10 << 20, MultipartCopyChunkSize: 32 << 20, MultipartCopyThresholdSize: 32 << 20, MultipartCopyMaxConcurrency: 100,
	}
	err := l.s3Keys(s).decode(v)
	switch {
	case err != nil:
		return err
	case s.Bucket == "":
		return v.errorf("it needs a bucket; add one")
	case s.AccessKey.sources() > 1:
		return v.errorf("set only one of accesskey, accesskeyEnv and accesskeyFile")
	case s.SecretKey.sources() > 1:
		return v.errorf("set only one of secretkey, secretkeyEnv and secretkeyFile")
	case s.AccessKey.sources() != s.SecretKey.sources():
		return v.errorf("the access key and the secret key go together; set both")
	case s.KeyID != "" && !s.Encrypt:
		return v.errorf("keyid does nothing without encryption; add encrypt: true")
	case !s.V4Auth && s.RegionEndpoint == "":
		return v.errorf("AWS takes only version 4 signatures; remove v4auth")
	}
	return nil
}

func (l *loader) s3Keys(s *S3) fields {
	return fields{
		"bucket":           scalar(&s.Bucket, parseBucket),
		"rootdirectory":    scalar(&s.RootDirectory, parseRootDirectory),
		"region":           scalar(&s.Region, word),
		"regionendpoint":   scalar(&s.RegionEndpoint, parseEndpoint),
		"redirectendpoint": scalar(&s.RedirectEndpoint, parseRedirectEndpoint),
		"forcepathstyle":   scalar(&s.ForcePathStyle, boolean),
		"usedualstack":     scalar(&s.UseDualStack, boolean),
		"usefipsendpoint":  scalar(&s.UseFIPSEndpoint, boolean),
		"accelerate":       scalar(&s.Accelerate, boolean),
		"secure":           scalar(&s.Secure, boolean),
		"skipverify":       scalar(&s.SkipVerify, boolean),
		"caFile":           scalar(&s.CAFile, l.file),
		"accesskey":        secretValue(&s.AccessKey.Value),
		"accesskeyEnv":     scalar(&s.AccessKey.Env, parseVariable),
		"accesskeyFile":    scalar(&s.AccessKey.File, l.path),
		"secretkey":        secretValue(&s.SecretKey.Value),
		"secretkeyEnv":     scalar(&s.SecretKey.Env, parseVariable),
		"secretkeyFile":    scalar(&s.SecretKey.File, l.path),
		"v4auth":           scalar(&s.V4Auth, boolean),
		"encrypt":          scalar(&s.Encrypt, boolean),
		"keyid":            scalar(&s.KeyID, word),
		"useragent":        scalar(&s.UserAgent, word),
		"storageclass":     scalar(&s.StorageClass, oneOf(storageClasses...)),
		// The other ACLs would show Atoll's keys to strangers.
		"objectacl": scalar(&s.ObjectACL, oneOf("private", "bucket-owner-read", "bucket-owner-full-control")),
		"loglevel":  scalar(new(string), oneOf("off")), // the SDK's log holds credentials

		"chunksize":                   scalar(&s.ChunkSize, partSize(smallestPart)),
		"multipartcopychunksize":      scalar(&s.MultipartCopyChunkSize, partSize(smallestPart)),
		"multipartcopythresholdsize":  scalar(&s.MultipartCopyThresholdSize, partSize(0)),
		"multipartcopymaxconcurrency": scalar(&s.MultipartCopyMaxConcurrency, count),
	}
}

var (
	storageClasses = strings.Fields("NONE STANDARD REDUCED_REDUNDANCY STANDARD_IA ONEZONE_IA INTELLIGENT_TIERING OUTPOSTS GLACIER_IR")

	plainName = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9._-]*$`)
)

func parseBucket(s string) (string, error) {
	if !plainName.MatchString(s) {
		return "", errors.New("expected the bucket's name alone; a folder goes in rootdirectory, and a URL in regionendpoint")
	}
	return s, nil
}

func parseRootDirectory(s string) (root string, err error) {
	for folder := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == '/' }) {
		if !plainName.MatchString(folder) {
			return "", fmt.Errorf("%q is not a folder for a bucket; use letters, digits, dots, dashes and underscores, like /atoll/prod", s)
		}
		root += "/" + folder
	}
	return root, nil
}

// parseEndpoint also takes a bare host, whose scheme the key secure decides.
func parseEndpoint(s string) (string, error) {
	full := s
	if !strings.Contains(s, "://") {
		full = "https://" + s
	}
	u, ok := parseWebURL(full)
	switch {
	case !ok || u.User != nil || u.RawQuery != "":
		return "", errors.New("expected a URL with no login or query, like https://s3.corp:9000")
	case full != s:
		return u.Host + u.EscapedPath(), nil
	default:
		return u.String(), nil
	}
}

func parseRedirectEndpoint(s string) (string, error) {
	address, err := ParseAddress(s)
	if err != nil {
		return "", errors.New("expected a scheme and a host alone, like https://s3.corp")
	}
	return address.String(), nil
}

// partSize takes a number of bytes, as distribution does, or a size with a unit.
func partSize(least int64) func(string) (int64, error) {
	return func(s string) (int64, error) {
		size, err := parseSize(s)
		if err != nil {
			size, err = parseSize(s + "B")
		}
		if err != nil || size < least || size > largestPart {
			return 0, fmt.Errorf("%q is not a size from %d MiB to 5 GiB; write it like 16MiB, or in bytes", s, least>>20)
		}
		return size, nil
	}
}
