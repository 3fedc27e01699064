package trigger

import (
	"errors"
	"fmt"
	"strings"
	"time"

	// The manager's image has no tz database.
	_ "time/tzdata"

	"github.com/robfig/cron/v3"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// schedule gives the times of a trigger. It reads them with the library that CronJobs use.
type schedule struct {
	times cron.Schedule
	zone  *time.Location
}

func parseSchedule(spec *v1alpha1.TriggerSchedule, now time.Time) (s schedule, err error) {
	if s.zone, err = time.LoadLocation(spec.TimeZone); err != nil || strings.EqualFold(spec.TimeZone, "Local") {
		return s,
			fmt.Errorf("schedule.timeZone: %q is not a name in the tz database, such as Europe/Oslo", spec.TimeZone)
	}
	text := strings.TrimSpace(spec.Cron)
	if strings.Contains(text, "TZ") {
		return s, errors.New("schedule.cron: give the time zone in schedule.timeZone")
	}
	if s.times, err = cron.ParseStandard(text); err != nil {
		return s, fmt.Errorf("schedule.cron: %w", err)
	}
	if s.next(now).IsZero() {
		return s, fmt.Errorf("schedule.cron: %q gives no time in the next five years", text)
	}
	return s, nil
}

// next returns the first time after another, or zero if there is none in five years.
func (s schedule) next(after time.Time) time.Time { return s.times.Next(after.In(s.zone)).UTC() }

// latest returns the last time that is after since and not after now, or zero. Its cost does not grow with the
// number of times that were missed.
func (s schedule) latest(since, now time.Time) (latest time.Time) {
	if every, ok := s.times.(cron.ConstantDelaySchedule); ok {
		if elapsed := now.Sub(since).Truncate(every.Delay); elapsed > 0 {
			return since.Add(elapsed).UTC()
		}
		return latest
	}
	for window := time.Minute; ; window *= 2 {
		from, whole := now.Add(-window), window >= min(now.Sub(since), maxLookBack)
		if from.Before(since) {
			from = since
		}
		for t := s.next(from); !t.IsZero() && !t.After(now); t = s.next(t) {
			latest = t
		}
		if whole || !latest.IsZero() {
			return latest
		}
	}
}

// maxLookBack is more than lies between two leap days.
const maxLookBack = 10 * 365 * 24 * time.Hour
