package upstream

import (
	"path"
	"strings"
)

// GitHubJob returns the claims of a workflow that a push to main has started in OWNER/NAME.
// https://docs.github.com/en/actions/reference/security/oidc
func GitHubJob(repository, audience string) Claims {
	const ref = "refs/heads/main"
	commit := strings.Repeat("5e", 20)
	workflow := repository + "/.github/workflows/release.yaml@" + ref
	return Claims{
		"sub": "repo:" + repository + ":ref:" + ref, "aud": audience,
		"repository": repository, "repository_id": "7001", "repository_visibility": "private",
		"repository_owner": path.Dir(repository), "repository_owner_id": "7002",
		"ref": ref, "ref_type": "branch", "base_ref": "", "head_ref": "", "event_name": "push",
		"actor": "dev", "actor_id": "7003",
		"run_id": "7004", "run_number": "1", "run_attempt": "1", "runner_environment": "self-hosted",
		"workflow": "release", "workflow_ref": workflow, "workflow_sha": commit,
		"job_workflow_ref": workflow, "job_workflow_sha": commit,
	}
}

// GitLabJob returns the claims of a job that a push to main has started in GROUP/NAME.
// https://docs.gitlab.com/ci/secrets/id_token_authentication/
func GitLabJob(project, audience string) Claims {
	return Claims{
		"sub": "project_path:" + project + ":ref_type:branch:ref:main", "aud": audience,
		"project_path": project, "project_id": "8001", "namespace_path": path.Dir(project), "namespace_id": "8002",
		"ref": "main", "ref_type": "branch", "ref_path": "refs/heads/main", "ref_protected": "true", "sha": strings.Repeat("5e", 20),
		"user_id": "8003", "user_login": "dev", "user_email": "dev@example.com",
		"pipeline_id": "8004", "pipeline_source": "push", "job_id": "8005",
		"runner_id": 1, "runner_environment": "self-hosted",
	}
}
