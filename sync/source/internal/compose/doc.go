// Package compose finds the images that a Compose project pulls. It reads a project as docker compose config does,
// with every profile, since any may be started.
//
// Compose's loader opens files itself, and refuses a project for faults that no image depends on. So include and
// extends are followed here, through the tree, and each place that says something of a service becomes a layer with
// only the attributes that lead to images. The loader merges those. Other attributes are not checked.
//
// # Files
//
//   - compose.yaml, or a file with another default name, is read with its override file, or as COMPOSE_FILE in .env
//     lists.
//   - Another file of that shape, such as stack.yml, is read alone.
//   - If a service in it lacks an image or a build's context, as in a compose.prod.yaml, it is read on top of the
//     folder's default file. The default project counts too.
//   - An override file with no project beside it gives its images, and a warning for each Dockerfile that is not
//     there.
//   - What docker compose config prints is read from a command or from standard input.
//
// include, extends, !reset and !override are followed. A sync fetches an include or a context in Git. An oci://
// include, and a context that is an archive's URL, are unresolved.
//
// Variables come from the source's vars, then from .env, and never from Atoll's own environment. One that is not set
// is unresolved only if it reaches an image's name or the path to one. A missing env_file or secret does no harm.
//
// # Images
//
// Images are taken from services, jobs, pre_start hooks and volumes of the type image. models and provider give a
// warning.
//
// A service that is built brings what its build pulls, which package dockerfile finds, and its docker-image://
// contexts. Its own name is left out, also where another service or Dockerfile of the project uses it, unless
// pull_policy is always or a period.
//
// An image with "pull_policy: never" counts as only referenced, since a script may pull it. One with a bare name, or
// under localhost, is left out with a warning.
//
// The source's skip takes service/NAME. cache_from is not read, nor is COMPOSE_FILE in a folder that has no Compose
// file.
//
// # Limits
//
//	included files in a project       1,000
//	a chain of extends                32, with 1,000 definitions
//	variables in a value              200
//	an expanded value or a .env file  1 MiB
package compose
