//go:build cluster

package storetest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go/service/s3"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/harness"
)

const insideWorld = "ATOLL_TEST_WORLD"

// OnS3 starts the calling test again in namespaces of its own, with SeaweedFS and no other
// network, and runs tests there. They may leave so many multipart uploads open.
func OnS3(t *testing.T, openUploads int, tests map[string]func(*testing.T)) {
	if os.Getenv(insideWorld) == "" {
		t.Setenv(insideWorld, "1")
		runTests(t, "--- PASS: "+t.Name()+" ", "unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child",
			"sh", "-c", `ip link set lo up && "$@"`, "sh", os.Args[0], "-test.run=^"+t.Name()+"$")
		return
	}
	client := harness.StartS3(t)
	file := filepath.Join(t.TempDir(), "atoll.yaml")
	Must(t, os.WriteFile(file, fmt.Appendf(nil, `storage: {s3: {bucket: %s, regionendpoint: %q, forcepathstyle: true, accesskey: %s, secretkey: %s,
  chunksize: 5MiB, multipartcopythresholdsize: 5MiB, multipartcopychunksize: 5MiB}}`, harness.S3Bucket, harness.S3Endpoint, harness.S3Writer, harness.S3Secret), 0o600))
	t.Setenv(contractConfig, file)

	var running sync.WaitGroup // they mostly wait, and t.Parallel cannot follow t.Setenv
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
	t.Run("no unfinished parts stay", func(t *testing.T) {
		unfinished, err := client.ListMultipartUploads(&s3.ListMultipartUploadsInput{Bucket: new(harness.S3Bucket)})
		Must(t, err)
		if len(unfinished.Uploads) != openUploads {
			t.Error(unfinished.Uploads)
		}
	})
}

// AsReplica returns the config of a replica in the same place. A store never asks its leader.
func AsReplica(t *testing.T, place config.Config) config.Config {
	t.Helper()
	text, err := os.ReadFile(os.Getenv(contractConfig))
	Must(t, err)
	file := filepath.Join(t.TempDir(), "atoll.yaml")
	Must(t, os.WriteFile(file, append(text, "\nleader: http://127.0.0.1:5001\n"...), 0o600))
	replica, err := config.Load(file)
	Must(t, err)
	replica.Storage = place.Storage
	return *replica
}

// Contract returns a test for [OnS3] that runs those of the package's tests that flags select.
// One whose name begins with witness must be among them.
func Contract(witness string, flags ...string) func(*testing.T) {
	return func(t *testing.T) { runTests(t, "--- PASS: "+witness, os.Args[0], flags...) }
}

func runTests(t *testing.T, want, program string, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, append(args, "-test.timeout=5m", "-test.v")...).CombinedOutput()
	t.Logf("%s", output)
	if err != nil || !bytes.Contains(output, []byte(want)) {
		t.Fatalf("%v, and %q must be in the output", err, want)
	}
}
