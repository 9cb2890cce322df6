package nofollow

import (
	"time"

	"golang.org/x/sys/unix"
)

// Outwait returns once the clock that stamps files, which ticks only every few
// milliseconds, has passed a recent moment. Later writes then get later stamps.
func Outwait(nanos int64) {
	const longestTick = int64(20 * time.Millisecond)
	for {
		var now unix.Timespec
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil || now.Nano() > nanos || nanos-now.Nano() > longestTick || newStamp() > nanos {
			return
		}
		time.Sleep(250 * time.Microsecond)
	}
}

// newStamp changes a scratch file, and returns its stamp or 0. Since Linux 6.13 a file that
// was just looked at gets the exact time, and no file on any filesystem an earlier one afterwards.
func newStamp() int64 {
	fd, err := unix.MemfdCreate("stamp", unix.MFD_CLOEXEC)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || unix.Fchmod(fd, 0o600) != nil || unix.Fstat(fd, &stat) != nil {
		return 0
	}
	return stat.Ctim.Nano()
}

// StampClock returns a time that no later write's stamp comes before.
func StampClock() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // 0 is such a time too.
	return now.Nano()
}
