package cli

import (
	"errors"
	"regexp"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

// period is the flags --since and --until.
type period struct{ since, until string }

func (p *period) addTo(command *cobra.Command, since string) {
	p.since = since
	command.Flags().Var(&textFlag{value: &p.since, kind: "TIME"}, "since", "from this time on: 2h or 7d ago, 2026-01-31, or RFC 3339")
	command.Flags().Var(&textFlag{value: &p.until, kind: "TIME"}, "until", "before this time")
}

// bounds returns Unix milliseconds, and zero for no bound.
func (p *period) bounds(command *cobra.Command) (since, until int64, err error) {
	now := time.Now()
	if since, err = parseMoment(p.since, now); err != nil {
		return 0, 0, misuse(command, "--since %q: %w", p.since, err)
	}
	if until, err = parseMoment(p.until, now); err != nil {
		return 0, 0, misuse(command, "--until %q: %w", p.until, err)
	}
	if until != 0 && since >= until {
		return 0, 0, misuse(command, "--since %s is not before --until %s", p.since, p.until)
	}
	return since, until, nil
}

func parseMoment(text string, now time.Time) (int64, error) {
	if text == "" {
		return 0, nil
	}
	// Zero would mean no bound.
	bound := func(moment time.Time) (int64, error) { return max(moment.UnixMilli(), 1), nil }
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04"} {
		if moment, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return bound(moment)
		}
	}
	if days := regexp.MustCompile(`^(\d{1,5})d(.*)$`).FindStringSubmatch(text); days != nil {
		count, _ := strconv.Atoi(days[1])
		now, text = now.AddDate(0, 0, -count), days[2]
		if text == "" {
			return bound(now)
		}
	}
	ago, err := time.ParseDuration(text)
	if err != nil || ago < 0 {
		return 0, errors.New("give a duration such as 2h or 7d, a date such as 2026-01-31, or an RFC 3339 time")
	}
	return bound(now.Add(-ago))
}
