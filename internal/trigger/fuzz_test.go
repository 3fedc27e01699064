package trigger

import (
	"testing"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// FuzzSchedule checks that no schedule panics, and that latest finds what a walk through every time does.
func FuzzSchedule(f *testing.F) {
	seed := func(cron, zone string, start uint32, minutes uint16) {
		if _, err := parseSchedule(&v1alpha1.TriggerSchedule{Cron: cron, TimeZone: zone}, time.Now()); err != nil {
			f.Fatalf("the seed %q is no longer accepted: %v", cron, err)
		}
		f.Add(cron, zone, start, minutes)
	}
	seed("*/7 1-3 * * *", "Europe/Oslo", 430_000, 8000)
	seed("0 0 * * *", "America/Santiago", 355_000, 4000)
	seed("15 2 * * 0", "Australia/Lord_Howe", 390_000, 20_000)
	seed("@every 7m", "", 3, 100)
	seed("0 0 29 2 *", "UTC", 600_000, 60_000)
	f.Add("CRON_TZ=UTC", "", uint32(0), uint16(0))
	f.Fuzz(func(t *testing.T, cron, zone string, start uint32, minutes uint16) {
		since := time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
		since = since.Add(time.Duration(start%2_000_000) * time.Minute)
		now := since.Add(time.Duration(minutes) * time.Minute)
		times, err := parseSchedule(&v1alpha1.TriggerSchedule{Cron: cron, TimeZone: zone}, now)
		if err != nil {
			return
		}
		var walked time.Time
		for next := times.next(since); !next.IsZero() && !next.After(now); next = times.next(next) {
			walked = next
		}
		if latest := times.latest(since, now); !latest.Equal(walked) {
			t.Fatalf("the latest time from %s to %s is %s, not %s", since, now, walked, latest)
		}
	})
}
