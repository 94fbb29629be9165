package config

import (
	"fmt"
	"regexp"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/util/validation"
)

// ParseNamespace checks the name of a Kubernetes namespace.
func ParseNamespace(s string) (string, error) {
	if len(validation.IsDNS1123Label(s)) > 0 {
		return "", fmt.Errorf("%q is not a namespace; write up to 63 small letters, digits and dashes, like cert-manager", s)
	}
	return s, nil
}

// ParseRelease checks the name of a Helm release.
func ParseRelease(s string) (string, error) {
	if chartutil.ValidateReleaseName(s) != nil {
		return "", fmt.Errorf("%q is not a release's name; write up to 53 small letters, digits, dashes and dots, like my-app", s)
	}
	return s, nil
}

var kubeVersionPattern = regexp.MustCompile(`^v?\d+\.\d+(\.\d+([-+][0-9A-Za-z.+-]+)?)?$`)

// ParseKubeVersion checks a Kubernetes version, such as 1.34.
func ParseKubeVersion(s string) (string, error) {
	s = strings.TrimSpace(s)
	if !kubeVersionPattern.MatchString(s) {
		return "", fmt.Errorf(`%q is not a Kubernetes version; write it like "1.34"`, s)
	}
	return s, nil
}
