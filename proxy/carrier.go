package proxy

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/proxy/internal/intercept"
)

// Mask takes the values that a Carrier added to a request out of its response.
func Mask(response *http.Response, added []Secret) error { return intercept.Mask(response, added) }

// Permit judges a connection that the daemon makes for the sandbox as one of the sandbox's own, and records that.
func (p *Proxy) Permit(ctx context.Context, host string, port uint16) error {
	t, err := p.parseTarget(host, strconv.Itoa(int(port)))
	if err != nil {
		return err
	}
	reason, refused := p.judge(ctx, &client{}, t, false)
	if refused == nil {
		// A name that does not resolve here may do so behind a jump host.
		_, err = p.resolve(ctx, t)
		refused, _ = errors.AsType[*refusal](err)
	}
	if refused != nil {
		p.record(refused.Decision)
		return problem.New("%w", refused).Hint("%s", refused.Hint)
	}
	p.record(t.allow(reason))
	return nil
}
