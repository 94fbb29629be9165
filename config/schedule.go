package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule says when recurring work is due.
type Schedule interface {
	// Next returns the first turn after the given time.
	Next(time.Time) time.Time
}

// every is a fixed pause.
type every time.Duration

func (e every) Next(after time.Time) time.Time { return after.Add(time.Duration(e)) }

func parseSchedule(s string) (Schedule, error) {
	if pause, err := ParseDuration(s); err == nil {
		if pause < time.Second {
			return nil, fmt.Errorf("%s is too short; write 1s or more", s)
		}
		return every(pause), nil
	}
	const remedy = `write it like 6h or "30 2 * * *"`
	if !strings.Contains(s, " ") && !strings.HasPrefix(s, "@") { // cron panics on a lone "TZ=…"
		return nil, fmt.Errorf("%q is neither a length of time nor a cron line; %s", s, remedy)
	}
	schedule, err := cron.ParseStandard(s)
	if err != nil {
		return nil, fmt.Errorf("%q is not a cron line (%w); %s", s, err, remedy)
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, fmt.Errorf("%q names a day that never comes; correct the day or the month", s)
	}
	return schedule, nil
}
