package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go/aws/awserr"
	"github.com/distribution/distribution/v3/registry/storage/driver"

	"github.com/atoll/atoll/config/problem"
)

// ErrUnavailable means that S3 gave no answer, or refused. It says nothing of what is stored.
var ErrUnavailable error = problem.New(problem.Unavailable, "the S3 storage is unavailable")

// unanswered is an [ErrUnavailable] that is no refusal.
type unanswered struct{ error }

func (e unanswered) Unwrap() error { return e.error }

// Unanswered reports whether S3 may yet carry out the request that failed with err.
func Unanswered(err error) bool {
	_, ok := errors.AsType[unanswered](err)
	return ok
}

type failure struct {
	err error
	at  time.Time
}

// FailedSince returns the last failure, if that was after t.
func (d *Driver) FailedSince(t time.Time) error {
	if last := d.failed.Load(); last != nil && last.at.After(t) {
		return last.err
	}
	return nil
}

// explain leaves the driver's answers about a path as they are, and makes all else [ErrUnavailable].
func (d *Driver) explain(ctx context.Context, err error) error {
	switch err.(type) { //nolint:errorlint // distribution tells them by their bare types too
	case nil, driver.PathNotFoundError, driver.InvalidPathError, driver.InvalidOffsetError:
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if wrapped, ok := errors.AsType[driver.Error](err); ok {
		err = wrapped.Detail
	}
	answer, answered := errors.AsType[awserr.RequestFailure](err)
	err = fmt.Errorf("%w: %s", ErrUnavailable, d.keys.hide(diagnose(err)))
	if !answered || answer.StatusCode() >= http.StatusInternalServerError {
		err = unanswered{err}
	}
	d.failed.Store(&failure{err, time.Now()})
	return err
}

// diagnose puts an error of the SDK on one line, with its remedy.
func diagnose(err error) string {
	const unreachable = "; check that the S3 store is running, and storage.s3 in the config"
	sdk, ok := errors.AsType[awserr.Error](err)
	if !ok {
		return err.Error() + unreachable
	}
	switch code := sdk.Code(); code {
	case "NoSuchBucket":
		return "there is no such bucket; create it, or correct storage.s3.bucket"
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken":
		return "it refused the keys (" + code + "); check those in storage.s3, or else the AWS profile or role"
	case "AccessDenied", "Forbidden":
		// To a key that may not list, AWS says this of every object that is not there.
		return "access is denied; check the keys in storage.s3, and that the bucket's policy lets them list it too"
	case "BucketRegionError", "PermanentRedirect", "AuthorizationHeaderMalformed":
		return firstLine(sdk) + "; set storage.s3.region to the bucket's"
	case "SlowDown":
		return "it asks for fewer requests (SlowDown); try again later"
	case codeNoKeys:
		return sdk.Message()
	case "RequestTimeTooSkewed":
		return "its clock and this machine's differ too much; set them right"
	case "RequestCanceled":
		return "it did not answer in time" + unreachable
	}
	if cause, ok := errors.AsType[*url.Error](sdk.OrigErr()); ok {
		return cause.Err.Error() + unreachable
	}
	return firstLine(sdk) + unreachable
}

func firstLine(sdk awserr.Error) string {
	message, _, _ := strings.Cut(sdk.Message(), "\n")
	return sdk.Code() + ": " + message
}

// rootCause follows the SDK's errors, which errors.Unwrap cannot.
func rootCause(sdk awserr.Error) string {
	if inner, ok := errors.AsType[awserr.Error](sdk.OrigErr()); ok {
		return rootCause(inner)
	} else if sdk.OrigErr() != nil {
		return sdk.OrigErr().Error()
	}
	return firstLine(sdk)
}
