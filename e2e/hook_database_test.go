//go:build linux

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestAHookedAgentQueriesAndMigratesALiveDatabase(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]struct{ journal, config string }{
		"wal": {"wal", "{}"}, "rollback": {"delete", "{}"}, "wal in a copy": {"wal", `{"clone": "copy"}`},
	} {
		t.Run(name, func(t *testing.T) {
			eachHook(t, func(t *testing.T, c *hookCaller) {
				c.Write(c.State+"/config.json", setup.config)
				migrateLiveDatabase(t, c, setup.journal)
			})
		})
	}
}

func migrateLiveDatabase(t *testing.T, c *hookCaller, journal string) {
	app := c.Command(rig.Need(t, "sqlite3"), "-bail", "dev.db")
	in, err := app.StdinPipe()
	rig.Check(t, err)
	out, err := app.StdoutPipe()
	rig.Check(t, err)
	rig.Check(t, app.Start())
	answers := bufio.NewScanner(out)
	ask := func(sql, want string) {
		t.Helper()
		_, err := fmt.Fprintln(in, sql)
		if rig.Check(t, err); !answers.Scan() || answers.Text() != want {
			t.Fatalf("the app asked %q, and got %q", sql, answers.Text())
		}
	}
	ask("pragma journal_mode="+journal+";", journal)
	ask("create table t(a); insert into t values('one'); select count(*) from t;", "1")
	const query, migrate = `sqlite3 dev.db "select group_concat(a) from t"`, `sqlite3 dev.db "alter table t add b default 'new'"`
	c.want(query, 0, "one")
	ask("insert into t values('two'); select count(*) from t;", "2")
	c.want(query, 0, "one,two")

	c.want(migrate, 0, "sqlite3 (pid "+strconv.Itoa(app.Process.Pid), "`parcaictl hook grant --rw dev.db`")
	ask("insert into t values('three'); select count(*) from t;", "3")
	c.Run("hook", "grant", "--rw", "dev.db")
	c.want(migrate, 0)
	ask("select group_concat(b) from t;", "new,new,new")
	ask("insert into t values('four', 'x'); pragma integrity_check;", "ok")
	if got, status := c.shell(query); got != "one,two,three,four\n" || status != 0 {
		t.Errorf("after the grant: %d, %q", status, got)
	}
	rig.Check(t, errors.Join(in.Close(), app.Wait()))
	c.want(query, 0, "one,two,three,four")
}
