package engine

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// maxSeconds is the longest that a [time.Duration] holds.
const maxSeconds = float64(math.MaxInt64) / float64(time.Second)

// toDuration takes a duration, a text such as "1h30m", or a count of seconds as a number or a text.
func toDuration(value any) (time.Duration, error) {
	if duration, ok := value.(time.Duration); ok {
		return duration, nil
	}
	if text, ok := value.(string); ok {
		return parseDuration(strings.TrimSpace(text))
	}
	number := reflect.ValueOf(value)
	switch {
	case number.CanFloat():
		return fromSeconds(number.Float())
	case number.CanInt():
		return time.ParseDuration(strconv.FormatInt(number.Int(), 10) + "s") // a float would round a large one
	case number.CanUint():
		return time.ParseDuration(strconv.FormatUint(number.Uint(), 10) + "s")
	default:
		return 0, fmt.Errorf("invalid duration of type %T", value)
	}
}

func parseDuration(text string) (time.Duration, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return time.ParseDuration(text)
	}
	return fromSeconds(seconds)
}

func fromSeconds(seconds float64) (time.Duration, error) {
	if math.IsNaN(seconds) || math.Abs(seconds) > maxSeconds {
		return 0, fmt.Errorf("duration out of range: %v", seconds)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

func days(duration time.Duration) float64 { return duration.Hours() / 24 }

func weeks(duration time.Duration) float64 { return days(duration) / 7 }

// measured returns the function that gives a duration in a unit. What is no duration measures 0.
func measured[Number int64 | float64](inUnit func(time.Duration) Number) func(any) Number {
	return func(value any) Number {
		duration, _ := toDuration(value)
		return inUnit(duration)
	}
}

// stepped returns the function that moves a duration to a multiple of a step.
// A step that is no duration counts as 0, which moves nothing.
func stepped(move func(duration, step time.Duration) time.Duration) func(value, step any) time.Duration {
	return func(value, step any) time.Duration {
		duration, _ := toDuration(value)
		size, _ := toDuration(step)
		return move(duration, size)
	}
}
