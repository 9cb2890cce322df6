package intercept

import (
	"fmt"
	"net/http"
	"testing"
)

func TestAHeldRequestHasItsFakesAndReachesNobody(t *testing.T) {
	reached := func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") }
	r := newRig(t, false, false, reached, func(o *Options) {
		o.Hold = func(out Outgoing) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, out.Host, out.Secrets(), r.Header.Get("Authorization"))
			})
		}
	})
	for _, row := range []struct{ path, login, want string }{
		{"/", token.Fake, "[TOKEN]"},
		{"/?key=" + token.Fake, "", "[TOKEN]"},
		{"/", elsewhere.Fake, "[]"},
		{"/", "the command's own", "[]"},
	} {
		_, said := r.fetch(request(http.MethodDelete, row.path, nil, "Authorization", row.login))
		same(t, "what is held", said, host+row.want+row.login)
	}
	same(t, "the swaps that are recorded", r.names(), "")
}
