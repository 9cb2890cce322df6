package main

import (
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"strconv"
)

func zeros(mebibytes int) []string {
	return []string{"head", "-c", strconv.Itoa(mebibytes * mebibyte), "/dev/zero"}
}

func confinedFlood(mebibytes int) setUp {
	return inProject("project", 0, func(l *lab, project string) (side, error) {
		flood := func(mebibytes int) *exec.Cmd {
			return l.parcai(project, append([]string{"exec", "--"}, zeros(mebibytes)...)...)
		}
		s := l.counted(flood(mebibytes).Args, project, mebibytes)
		s.remark = func() (string, error) {
			early, late, err := peaksDuring(flood(mebibytes+8), mebibytes)
			daemon, daemonErr := l.daemonPeakMiB()
			return fmt.Sprintf("parcaictl's peak memory was %.1f MiB after a tenth of the output and %.1f MiB after all, and the daemon's %.1f MiB",
				early, late, daemon), cmp.Or(err, daemonErr)
		}
		return s, nil
	})
}

func bareFlood(mebibytes int) setUp {
	return func(l *lab) (side, error) { return l.counted(zeros(mebibytes), l.dir, mebibytes), nil }
}

// counted pipes a command's output into wc.
func (l *lab) counted(argv []string, dir string, mebibytes int) side {
	return side{
		command: func() *exec.Cmd {
			return l.command(dir, append([]string{"sh", "-c", `"$@" | wc -c`, "sh"}, argv...)...)
		},
		want: fmt.Sprintln(mebibytes * mebibyte),
	}
}

// peaksDuring needs a command that prints more than is measured, so that it still lives then.
func peaksDuring(cmd *exec.Cmd, mebibytes int) (early, late float64, err error) {
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, 0, err
	}
	peakAfter := func(tenths int) (float64, error) {
		if _, err := io.CopyN(io.Discard, stdout, int64(mebibytes*mebibyte/10*tenths)); err != nil {
			return 0, err
		}
		return peakMiB(strconv.Itoa(cmd.Process.Pid))
	}
	early, earlyErr := peakAfter(1)
	late, lateErr := peakAfter(9)
	_, _ = io.Copy(io.Discard, stdout)
	return early, late, cmp.Or(cmd.Wait(), earlyErr, lateErr)
}
