package config

import "fmt"

// The default and the least of audit.maxSize.
const (
	DefaultAuditSize = 100_000_000
	MinAuditSize     = 1_000_000
)

// Audit holds the settings of the audit log.
type Audit struct {
	// MaxSize bounds its files. Zero means [DefaultAuditSize].
	MaxSize int64
}

func (a *Audit) decode(v value) error {
	return fields{"maxSize": scalar(&a.MaxSize, parseAuditSize)}.decode(v)
}

func parseAuditSize(s string) (int64, error) {
	size, err := parseSize(s)
	if err == nil && size < MinAuditSize {
		return 0, fmt.Errorf("%q is too little, and the audit log cannot be turned off; give it at least 1MB", s)
	}
	return size, err
}
