package executor

import (
	"errors"
	"os"

	"github.com/parcai/parcai/executor/internal/bwrap"
	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/internal/plan"
)

func (bubblewrap) Launch(p plan.Plan, scratch string, _ *Holder) (*Sandbox, error) {
	return withGrantedSockets(p, scratch, func(p plan.Plan) (*Sandbox, error) { return launchWrapped(p, scratch) })
}

func launchWrapped(p plan.Plan, scratch string) (*Sandbox, error) {
	sockets, err := hideSockets(&p)
	if err != nil {
		return nil, err
	}
	launcher, err := bwrap.Prepare(p, scratch)
	if err != nil {
		return nil, err
	}
	defer launcher.Close()
	// Redirecting takes capabilities, which a setuid bwrap refuses to give.
	redirect := p.Gateway != nil && !p.NoNetwork
	s, err := wrap(launcher, redirect)
	if err != nil && redirect && !errors.Is(err, ErrStale) {
		s, err = wrap(launcher, false)
	}
	if err != nil {
		return nil, diagnose.ExplainBubblewrap(err, diagnose.ThisHost)
	}
	s.sockets = sockets
	return s, nil
}

func wrap(launcher *bwrap.Launcher, capabilities bool) (*Sandbox, error) {
	var running *bwrap.Process
	link, err := startLinked(func(control, stderr *os.File) (err error) {
		running, err = launcher.Start(control, stderr, capabilities)
		return err
	})
	if err != nil {
		return nil, err
	}
	return attach(link, handle{destroy: running.Kill, resume: running.Resume, gone: running.Wait})
}
