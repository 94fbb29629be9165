package bucket

import (
	"cmp"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go/aws/credentials/processcreds"
	"github.com/aws/aws-sdk-go/aws/defaults"
)

// keepArguments corrects the SDK, which ends a value that begins with a quote at the next one.
// It would run credential_process = "/my tools/keys" --role atoll with no quotes and no role.
func keepArguments(cut *processcreds.ProcessProvider) {
	command := processOf(readProfiles(), profileName())
	if strings.HasPrefix(command, `"`) && strings.Contains(strings.Trim(command, `"`), `"`) {
		processcreds.NewCredentials(command, func(whole *processcreds.ProcessProvider) { *cut = *whole })
	}
}

type setting struct{ profile, key string }

// processOf returns the command of the profile from which a chain of roles starts.
func processOf(settings map[setting]string, profile string) string {
	for range len(settings) { // a profile may be its own source
		profile = cmp.Or(settings[setting{profile, "source_profile"}], profile)
	}
	return settings[setting{profile, "credential_process"}]
}

func readProfiles() map[setting]string {
	settings := map[setting]string{}
	for _, file := range []string{
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), defaults.SharedConfigFilename()),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), defaults.SharedCredentialsFilename()),
	} {
		text, _ := os.ReadFile(file) // either may be missing
		var profile string
		for line := range strings.Lines(string(text)) {
			if section, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
				section, _, _ = strings.Cut(section, "]")
				profile = strings.TrimSpace(strings.TrimPrefix(section, "profile "))
			} else if key, value, ok := strings.Cut(line, "="); ok {
				settings[setting{profile, strings.TrimSpace(key)}] = strings.TrimSpace(value)
			}
		}
	}
	return settings
}
