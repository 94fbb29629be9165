// Package doctor finds out why a client cannot use a registry, or an Atoll cannot do its work.
//
// It goes the way that a client goes, one layer at a time, and stops at the first that
// fails, since what lies beyond could only repeat that failure in other words.
package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config/problem"
)

// Result is how a check ended.
type Result string

// The results.
const (
	OK      Result = "ok"
	Warning Result = "warning"
	Failure Result = "failure"
)

// Finding is the outcome of one check.
type Finding struct {
	Check  string `json:"check"`
	Result Result `json:"result"`

	// Detail is what was seen. Unless the result is OK, it is the cause, in one sentence.
	Detail   string   `json:"detail"`
	Remedy   string   `json:"remedy,omitempty"`
	Switches []Switch `json:"switches,omitempty"`
}

// Switch is how one client is told to follow a remedy.
type Switch struct {
	Client string `json:"client"`
	Use    string `json:"use"`
}

// Section holds the findings on one URL, or on the local Atoll.
type Section struct {
	Subject  string    `json:"subject"`
	Findings []Finding `json:"findings"`
}

// Count returns how many of the findings have this result.
func (s *Section) Count(result Result) (n int) {
	for _, f := range s.Findings {
		if f.Result == result {
			n++
		}
	}
	return n
}

// add records findings, and reports whether none of them is a failure.
func (s *Section) add(findings ...Finding) bool {
	s.Findings = append(s.Findings, findings...)
	return !slices.ContainsFunc(findings, Finding.failed)
}

func (f Finding) failed() bool { return f.Result == Failure }

// check is a check's name.
type check string

const (
	checkName        check = "name"
	checkConnection  check = "connection"
	checkProtocol    check = "protocol"
	checkCertificate check = "certificate"
	checkRegistry    check = "registry"
	checkLogin       check = "login"
	checkManifest    check = "manifest"
	checkIndex       check = "index"
	checkTransparent check = "transparent"
	checkConfig      check = "config"
	checkDaemon      check = "daemon"
	checkDisk        check = "disk"
	checkSync        check = "sync"
	checkUpstream    check = "upstream"
)

func (c check) passes(format string, args ...any) Finding { return c.finds(OK, format, args) }
func (c check) warns(format string, args ...any) Finding  { return c.finds(Warning, format, args) }
func (c check) fails(format string, args ...any) Finding  { return c.finds(Failure, format, args) }

func (c check) finds(result Result, format string, args []any) Finding {
	return Finding{Check: string(c), Result: result, Detail: fmt.Sprintf(format, args...)}
}

// failsWith gives the error's own remedy, if it has one.
func (c check) failsWith(err error, otherwise string) Finding {
	p := problem.Of(err)
	return c.fails("%v", p.Fix("")).fix("%s", cmp.Or(p.Remedy, otherwise))
}

func (f Finding) fix(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

func (f Finding) with(switches []Switch) Finding {
	f.Switches = switches
	return f
}

func (f Finding) asWarning() Finding {
	f.Result = Warning
	return f
}
