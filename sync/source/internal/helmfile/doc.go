// Package helmfile finds the charts that a helmfile installs. It runs no hook and no template. It follows helmfile's
// source code, and no test runs it beside helmfile.
//
// It reads helmfile.yaml, the files in helmfile.d, other files of that shape, and what helmfile build prints. A
// helmfile is read in each environment that it defines, since any may be installed.
//
// # What is read
//
//   - A file may have several documents, bases, helmfiles with globs, and a lock.
//   - A chart may be REPOSITORY/NAME in a classic repository, a registry or one of helm-git. It may also be an
//     oci:// URL with a version or a digest, a git:: URL, an archive's URL, a local chart, or a folder of manifests
//     or with a kustomization. A release's dependencies count too.
//   - Of a release it reads templates, inherit, defaultInherit, installed, condition, namespace and kubeVersion.
//   - Its values come from values, set, setString, valuesTemplate and setTemplate. strategicMergePatches and
//     jsonPatches are applied to what it renders.
//
// secrets and ref+ values get placeholders. transformers and postRenderer give a warning. Selectors are not applied.
// A chart from a repository that only helm repo add knows is unresolved. The source's skip takes release/NAME.
//
// # Templates
//
// In a release, .Release.Name, .Release.Namespace, .Release.Chart and .Environment.Name are filled in. Any other
// template that matters, in a helmfile or in a .gotmpl values file, makes that file unresolved. The remedy is a
// source that runs helmfile build --embed-values. That command pulls oci:// charts itself, so it needs their
// registries.
//
// Until then, each release whose chart and version can be told is still stored. {{ .Values.x }} is filled in from
// the source's vars or from plain environment values, and {{ env "X" }} from the vars, each perhaps with default and
// quote. Every other action becomes a placeholder, as does a value under an if or a range.
//
// helmfile 1 runs templates only in a file whose name ends in .gotmpl. Earlier versions ran them in any, so another
// file is taken for a template if it has actions and is no valid YAML.
//
// # Limits
//
//	environments                                       200
//	helmfiles and bases, counted for each environment  10,000
//	templates that one release inherits                100
package helmfile
