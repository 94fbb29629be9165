package bucket

import (
	"context"
	"io"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go/service/s3"
	"github.com/distribution/distribution/v3/registry/storage/driver"
	s3driver "github.com/distribution/distribution/v3/registry/storage/driver/s3-aws"

	"github.com/atoll/atoll/config"
)

// callTimeout is how long a call for one small object may take, with its retries.
const callTimeout = 20 * time.Second

// Driver is a storage driver for one folder of a bucket.
type Driver struct {
	*s3driver.Driver
	sdk    *s3.S3
	name   string
	keys   *keys
	permit func(context.Context) error
	failed atomic.Pointer[failure]
}

// New returns a driver that asks permit before each write.
func New(ctx context.Context, cfg config.S3, permit func(context.Context) error) (d *Driver, err error) {
	d = &Driver{name: cfg.Bucket, keys: &keys{access: cfg.AccessKey, secret: cfg.SecretKey}, permit: permit}
	d.Driver, d.sdk, err = connect(ctx, cfg, d.keys)
	return d, err
}

// Close closes idle connections.
func (d *Driver) Close() { d.sdk.Config.HTTPClient.CloseIdleConnections() }

// GetContent reads a small object.
func (d *Driver) GetContent(ctx context.Context, file string) ([]byte, error) {
	brief, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	content, err := d.Driver.GetContent(brief, file)
	return content, d.explain(ctx, err)
}

// Stat describes an object or a folder.
func (d *Driver) Stat(ctx context.Context, file string) (driver.FileInfo, error) {
	brief, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	info, err := d.Driver.Stat(brief, file)
	return info, d.explain(ctx, err)
}

// List returns the paths in a folder.
func (d *Driver) List(ctx context.Context, folder string) ([]string, error) {
	paths, err := d.Driver.List(ctx, folder)
	return paths, d.explain(ctx, err)
}

// Reader opens an object at an offset.
func (d *Driver) Reader(ctx context.Context, file string, offset int64) (io.ReadCloser, error) {
	body, err := d.Driver.Reader(ctx, file, offset)
	if err != nil {
		return nil, d.explain(ctx, err)
	}
	return reader{body, ctx, d}, nil
}

// PutContent replaces a small object.
func (d *Driver) PutContent(ctx context.Context, file string, content []byte) error {
	if err := d.permit(ctx); err != nil {
		return err
	}
	return d.PutWithoutPermit(ctx, file, content)
}

// PutWithoutPermit is PutContent for the object from which the permission to write comes.
func (d *Driver) PutWithoutPermit(ctx context.Context, file string, content []byte) error {
	// A write that is called off may still land, after its readers were told of it.
	ctx = context.WithoutCancel(ctx)
	brief, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return d.explain(ctx, d.Driver.PutContent(brief, file, content))
}

// Writer opens an object for writing in parts.
func (d *Driver) Writer(ctx context.Context, file string, appending bool) (driver.FileWriter, error) {
	if err := d.permit(ctx); err != nil {
		return nil, err
	}
	w, err := d.Driver.Writer(ctx, file, appending)
	if err != nil {
		return nil, d.explain(ctx, err)
	}
	return writer{w, ctx, d}, nil
}

// Move copies an object, and deletes the original.
func (d *Driver) Move(ctx context.Context, from, to string) error {
	if err := d.permit(ctx); err != nil {
		return err
	}
	return d.explain(ctx, d.Driver.Move(ctx, from, to))
}

// Delete removes an object or a folder.
func (d *Driver) Delete(ctx context.Context, target string) error {
	if err := d.permit(ctx); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // as in PutWithoutPermit
	if strings.HasSuffix(path.Dir(target), "/_uploads") {
		d.Abandon(ctx, path.Join(target, "data"))
	}
	return d.explain(ctx, d.Driver.Delete(ctx, target))
}

// Abandon discards the parts of unfinished objects whose paths begin with prefix. No listing
// shows those, but they are paid for. A bucket's lifecycle rule takes any that this misses.
func (d *Driver) Abandon(ctx context.Context, prefix string) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	unfinished, err := d.sdk.ListMultipartUploadsWithContext(ctx, &s3.ListMultipartUploadsInput{Bucket: &d.name, Prefix: new(d.S3BucketKey(prefix))})
	if err != nil {
		return
	}
	for _, upload := range unfinished.Uploads {
		if strings.HasPrefix(*upload.Key, d.S3BucketKey(prefix)) {
			_, _ = d.sdk.AbortMultipartUploadWithContext(ctx, &s3.AbortMultipartUploadInput{Bucket: &d.name, Key: upload.Key, UploadId: upload.UploadId})
		}
	}
}

// Prune does nothing, since a bucket has no empty folders.
func (*Driver) Prune(context.Context, string) {}
