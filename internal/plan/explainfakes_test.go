package plan

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/hostrule"
)

func TestFakesAreExplained(t *testing.T) {
	base := realInput(t, "app/f")
	for _, test := range []struct{ command, output, swapped, want string }{
		{command: "make test", output: "FAIL: 2 tests"},
		{output: `connection to server at "db.corp.test" failed: FATAL: password authentication failed for user "app"`, want: "DATABASE_URL is a fake in the sandbox: it is a database's|`parcaictl secrets unmask DATABASE_URL`"},
		{output: `connection to server at "localhost" (::1) failed: FATAL: password authentication failed for user "nobody"`},
		{output: "Access denied for user 'app'", want: "a login may have failed because DATABASE_URL is a fake"},
		{output: "HTTP Error 401: Unauthorized", want: "a login may have failed because ACME_KEY is a fake in the sandbox: no host is known|to have it swapped"},
		{output: "HTTP Error 401: Unauthorized", swapped: "MODEL_KEY"},
		{output: "Incorrect API key provided: sk-****6789", want: "MODEL_KEY is a fake in the sandbox, which becomes real only over HTTPS toward api.model.test"},
		{output: "Incorrect API key provided: sk-****6789", swapped: "MODEL_KEY"},
		{command: `curl -H "Key: $MODEL_KEY" https://api.model.test/v1`},
		{command: `curl -H "Key: $MODEL_KEY" https://gateway.test:8443/v1`, want: "secrets bind MODEL_KEY gateway.test:8443"},
		{command: `psql "$DATABASE_URL"`, want: "DATABASE_URL is a fake"},
	} {
		in := base
		in.Command, in.Fakes = test.command, func() []Fake {
			return []Fake{
				{Name: "ACME_KEY", Value: "acme-fake-0123", Why: "no host is known", Bindable: true},
				{Name: "DATABASE_URL", Value: "fake-password", Why: "it is a database's", Target: "db.corp.test"},
				{Name: "MODEL_KEY", Value: "sk-fake-0123456789", Hosts: []hostrule.Rule{{Host: "api.model.test"}}, Bindable: true, Swapped: test.swapped == "MODEL_KEY"},
			}
		}
		notices := NoticeFakes(in)
		if notice, found := mustBuild(t, in).Explain(in, []byte(test.output), in.Project); found {
			notices = append(notices, notice)
		}
		if len(notices) != min(len(test.want), 1) || test.want != "" && !strings.Contains(notices[0].Message+"|"+notices[0].Hint, test.want) {
			t.Errorf("%+v: got %+v", test, notices)
		}
	}
}
