package operation

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestScheduleAround(t *testing.T) {
	const layout, none = "2006-01-02 15:04", "0001-01-01 00:00"
	for name, tc := range map[string]struct{ schedule, since, now, due, next string }{
		"not yet due":   {"30 2 * * *", "2026-03-01 02:30", "2026-03-02 02:29", none, "2026-03-02 02:30"},
		"just due":      {"30 2 * * *", "2026-03-01 02:30", "2026-03-02 02:30", "2026-03-02 02:30", "2026-03-03 02:30"},
		"a long outage": {"* * * * *", "2001-01-01 00:00", "2026-03-02 09:00", "2026-03-02 09:00", "2026-03-02 09:01"},
		"a rare run":    {"0 0 29 2 *", "2019-01-01 00:00", "2026-03-02 09:00", "2024-02-29 00:00", "2028-02-29 00:00"},
		"a slow clock":  {"* * * * *", "2026-03-02 09:05", "2026-03-02 09:00", none, "2026-03-02 09:06"},
		"a zone": {
			"CRON_TZ=Asia/Tokyo 0 9 * * *", "2026-03-01 12:00", "2026-03-02 01:00", "2026-03-02 00:00", "2026-03-03 00:00",
		},
		"a fixed period":  {"@every 7h", "2026-03-01 00:00", "2026-03-01 15:00", "2026-03-01 14:00", "2026-03-01 21:00"},
		"a period to run": {"@every 7h", "2026-03-01 00:00", "2026-03-01 06:00", none, "2026-03-01 07:00"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := ParseSchedule(tc.schedule)
			since, sinceErr := time.Parse(layout, tc.since)
			now, nowErr := time.Parse(layout, tc.now)
			if err != nil || sinceErr != nil || nowErr != nil {
				t.Fatal(err, sinceErr, nowErr)
			}
			due, next := s.Around(since, now)
			got := []string{due.UTC().Format(layout), next.UTC().Format(layout)}
			if diff := cmp.Diff([]string{tc.due, tc.next}, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestBadSchedules(t *testing.T) {
	for schedule, want := range map[string]string{
		"": "not a schedule", "TZ=UTC": "not a schedule", "* * * *": "not a schedule", "61 * * * *": "not a schedule",
		"CRON_TZ=Nowhere * * * * *": "Nowhere", "0 0 30 2 *": "never due",
	} {
		if _, err := ParseSchedule(schedule); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSchedule(%q) = %v, want %q", schedule, err, want)
		}
	}
}

// A run is due within the time that is asked about, and once it has been started, none is left over.
func FuzzSchedule(f *testing.F) {
	for _, schedule := range []string{"30 2 * * *", "@every 7h", "@monthly", "0 0 29 2 *", "TZ=Europe/Paris 30 2 * 3 0"} {
		f.Add(schedule, uint32(1_772_000_000), uint32(90_000_000))
	}
	f.Fuzz(func(t *testing.T, schedule string, start, elapsed uint32) {
		s, err := ParseSchedule(schedule)
		if err != nil {
			t.Skip()
		}
		since, now := time.Unix(int64(start), 0), time.Unix(int64(start)+int64(elapsed), 0)
		due, next := s.Around(since, now)
		if !due.IsZero() && (!due.After(since) || due.After(now)) || !next.IsZero() && !next.After(now) {
			t.Fatalf("from %s to %s, a run is due at %s, and the next at %s", since, now, due, next)
		}
		if due.IsZero() {
			return
		}
		if again, _ := s.Around(due, now); !again.IsZero() {
			t.Errorf("%s was to be the last run by %s, but %s follows it", due, now, again)
		}
	})
}
