package risk

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/script"
)

func TestReplacingARealFileIsCheckpointed(t *testing.T) {
	for _, command := range []string{
		`echo x > F`, `cp a F`, `cp x/keep /data`, `cp -t /data keep`, `mv F b`, `mv a F`, `mv /data/k* /tmp`, `echo | tee F`,
		`sed -i s/a/b/ F`, `sed -i.bak -e s/a/b/ F`, `perl -pi -e s/a/b/ F`, `install -m 644 a F`, `ln -sf a F`,
		`curl -sSo F example.com`, `wget -O F example.com`, `curl --output-dir /data -O https://example.com/keep`,
	} {
		request, _ := fixture(strings.ReplaceAll(command, "F", "/data/keep"), "/data")
		if got := check(t, request, Review).Targets; !slices.Equal(got, []string{"/data/keep"}) {
			t.Errorf("%s: targets %q", command, got)
		}
		request, view := fixture(*request.Script)
		if check(t, request, Run); view.touched > 0 {
			t.Errorf("%s: %d looks while confined", command, view.touched)
		}
	}
	for _, command := range []string{`echo > /data/new`, `echo >> /data/keep`, `cp a /data`, `cp -n a /data/keep`, `sed p /data/keep`, `cp a src/a.go`} {
		request, _ := fixture(command, "/data")
		check(t, request, Run)
	}
}

func TestConsequences(t *testing.T) {
	for _, c := range []struct {
		dialect     script.Dialect
		command     string
		want        Verdict
		says, never string
	}{
		{"", `echo x > /etc/passwd`, Ask, "a system path", ""},
		{"", `echo x > /usr/new`, Run, "", ""},
		{"", `mv ~ /tmp/x`, Ask, "your home folder", ""},
		{"", `mv ../p ../q`, Ask, "the project's root", ""},
		{"", `mv /etc /tmp/x`, Ask, "a system path", ""},
		{script.CMD, `rd /s /q %USERPROFILE%`, Ask, "your home folder", ""},
		{script.CMD, `rd /s /q %SystemRoot%`, Ask, "a system path", ""},
		{script.PowerShell, `ri -r -fo $env:USERPROFILE`, Ask, "your home folder", ""},
		{script.PowerShell, `Remove-Item .\src -Recurse`, Review, project + "/src [3 files", ""},
		{script.CMD, `del /q src\*.go`, Review, "3 files", ""},
		{"", `cmd /c "rmdir /s /q "C:\Program Files\x""`, Ask, `C:\Program Files\x`, ""},
		{"", `pwsh -c Remove-Item -Recurse C:\Windows`, Ask, `C:\Windows`, ""},
		{"", `rm -rf .`, Ask, "", "named $HOME"},
		{"", `rm -rf ~/Documents`, Review, "the sandbox has nothing there", ""},
		{"", `rm -rf ~`, Ask, "the sandbox's view", ""},
		{"", `rm -rf .git`, Review, "history", "cannot restore"},
		{"", `cd src; rm -rf $(git rev-parse --show-toplevel)`, Ask, "the project's root", ""},
		{"", `rm -f "$TMPDIR/foo.log"`, Review, "TMPDIR is not set", ""},
		{"", `rm -f "$X/data/keep"`, Ask, "X is not set", ""},
		{"", `chmod -R 000 .`, Review, "", ""},
		{"", `chown -R u ~`, Ask, "", ""},
		{"", `rm -rf "$1/x"`, Ask, "pass the argument $1", ""},
		{"", `d=$(mktemp -d); rm -rf "$d"`, Review, "/tmp/tmp.XXXXXX", ""},
		{"", `rsync -a --delete build/ ~/`, Ask, "lacks from " + home, ""},
		{script.CMD, `format D: /y`, Ask, "formats the volume D:", "no path"},
		{"", `cmd /c 'format D:'`, Ask, "formats the volume D:", "no path"},
	} {
		request, _ := fixture(c.command)
		request.Dialect = c.dialect
		if text := fmt.Sprint(check(t, request, c.want, c.says).Findings); c.never != "" && strings.Contains(text, c.never) {
			t.Errorf("%s: %s", c.command, text)
		}
	}
}
