package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/aws/aws-sdk-go/aws/awserr"
	"github.com/aws/aws-sdk-go/aws/credentials/processcreds"
	"github.com/aws/aws-sdk-go/aws/credentials/ssocreds"
	"github.com/aws/aws-sdk-go/aws/credentials/stscreds"
	"github.com/aws/aws-sdk-go/aws/session"
	"github.com/aws/aws-sdk-go/service/sso"
)

func profileName() string {
	return cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"), session.DefaultSharedConfigProfile)
}

// whyNoSession explains a mistake in the AWS CLI's files or variables.
func whyNoSession(err error) string {
	if load, ok := errors.AsType[session.SharedConfigLoadError](err); ok {
		// The SDK's words may quote a line with a key.
		return load.Filename + " is not a valid file of AWS profiles; correct it, or set accesskey, secretkey and region in storage.s3"
	}
	if errors.Is(err, session.AssumeRoleTokenProviderNotSetError{}) {
		return fmt.Sprintf("the AWS profile %s needs an MFA code, which Atoll cannot ask for; "+
			"use a profile with credential_process = aws configure export-credentials --profile %[1]s", profileName())
	}
	cause := err.Error()
	if sdk, ok := errors.AsType[awserr.Error](err); ok {
		cause = firstLine(sdk)
	}
	return fmt.Sprintf("the AWS settings cannot be used (%s); correct the profile %s or the AWS_ variables", cause, profileName())
}

// whyNoKeys explains why a profile or a role gave no keys.
func whyNoKeys(err error) string {
	profile := profileName()
	expired := fmt.Sprintf("the SSO login of the AWS profile %s is missing or has expired; run aws sso login --profile %[1]s", profile)
	sdk, ok := errors.AsType[awserr.Error](err)
	if !ok {
		return expired // only the token of an sso_session fails with no code
	}
	switch sdk.Code() {
	case ssocreds.ErrCodeSSOProviderInvalidToken, sso.ErrCodeUnauthorizedException:
		return expired
	case processcreds.ErrCodeProcessProviderExecution:
		return fmt.Sprintf("the credential_process of the AWS profile %s failed (%s); run it yourself to see why", profile, rootCause(sdk))
	case processcreds.ErrCodeProcessProviderParse, processcreds.ErrCodeProcessProviderVersion, processcreds.ErrCodeProcessProviderRequired:
		// The SDK's words quote all that it printed.
		return fmt.Sprintf("the credential_process of the AWS profile %s gave no keys; have it print only JSON, with Version 1, AccessKeyId and SecretAccessKey", profile)
	case stscreds.ErrCodeWebIdentity:
		return "the role was not granted (" + rootCause(sdk) + "); check AWS_ROLE_ARN, the role's trust policy, and the way to STS"
	case "NoCredentialProviders":
		return fmt.Sprintf("there are no keys for it, and none in the AWS profile %s; "+
			"set accesskey and secretkey in storage.s3, name a profile in AWS_PROFILE, or give Atoll an AWS role", profile)
	default:
		return fmt.Sprintf("the role of the AWS profile %s was not granted (%s); check the profile, who may take its role, and the way to STS or SSO", profile, rootCause(sdk))
	}
}
