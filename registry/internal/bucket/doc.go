// Package bucket is distribution's S3 driver, made to give up on a store that hangs, to
// tell an outage from an absence, and to write only with permission.
//
// The bucket must exist, and show each write at once in reads and listings. Directory buckets
// (S3 Express) do not work. A writer's key must list, get, put and delete objects, and list and
// abort multipart uploads. A replica's must only get and list.
//
// The keys are the first of these: those in the config; AWS_ACCESS_KEY_ID and
// AWS_SECRET_ACCESS_KEY, or a pod's web identity token; the AWS CLI's profile, which is read once;
// the role of the container or the instance. A profile's endpoint_url and s3 settings are ignored.
//
// The tests use SeaweedFS, and stand-ins on loopback for profiles, STS, SSO and a container's role.
// AWS itself and an instance's role are not tested.
package bucket
