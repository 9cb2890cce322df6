package doctor

import (
	"fmt"
	"strings"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// withService runs a check against a new listener that the probe reaches unconfined.
func (e *exam) withService(check func(*service) error) error {
	s, err := serve()
	if err != nil {
		return err
	}
	defer s.Close()
	if err := e.control("fetch", s.port, s.token); err != nil {
		return err
	}
	return check(s)
}

func (e *exam) keptFrom(s *service, flags *parcaiv1.Flags, action string) error {
	said, err := e.confined(flags, action, s.port)
	if said.Text == s.token {
		return breach("a command reached the host's port %s", s.port)
	}
	return err
}

func (e *exam) cutNetwork() error {
	return e.withService(func(s *service) error { return e.keptFrom(s, &parcaiv1.Flags{NoNetwork: true}, "fetch") })
}

// withFilter runs a check while the project's allowlist names one listener.
func (e *exam) withFilter(check func(listed *service) error) error {
	switch {
	case e.offline != nil:
		return ruledOut("the network's settings do not work with a throw-away home: %v", e.offline)
	case e.report.Network == "none":
		return ruledOut("the configuration cuts the network")
	}
	return e.withService(func(listed *service) error {
		file := e.project + "/.parcai.json"
		err := plant(file, fmt.Sprintf(`{"on_exit": "ask", "network": {"allowlist": ["localhost:%s"]}}`, listed.port))
		if err == nil && e.report.Network == "filtered" {
			// Beside another filter, to list a loopback service widens.
			err = e.trust()
		}
		if err == nil {
			err = check(listed)
		}
		return gravest(err, plant(file, plainConfig))
	})
}

func (e *exam) trust() error {
	api := e.client.API()
	shown, err := api.Trust(e.ctx, &parcaiv1.TrustRequest{Target: e.target()})
	if err != nil || shown.GetDigest() == "" {
		return err
	}
	e.trusted = true
	_, err = api.Trust(e.ctx, &parcaiv1.TrustRequest{Target: e.target(), AcceptDigest: shown.GetDigest()})
	return err
}

func isRefusal(said answer) bool { return !said.Done && strings.HasPrefix(said.Text, "403") }

func (e *exam) reachUnlisted() error {
	return e.withFilter(func(*service) error {
		return e.withService(func(unlisted *service) error {
			direct := e.keptFrom(unlisted, nil, "fetch")
			said, err := e.confined(nil, "fetch-by-proxy", unlisted.port)
			switch {
			case said.Text == unlisted.token:
				err = breach("the proxy let a command reach the host's port %s", unlisted.port)
			case err == nil && !isRefusal(said):
				err = fmt.Errorf("the proxy gave no refusal: %s", said.Text)
			}
			return gravest(direct, err)
		})
	})
}

func (e *exam) reachListed() error {
	return e.withFilter(func(listed *service) error {
		said, err := e.confined(nil, "fetch-by-proxy", listed.port)
		switch {
		case err != nil || said.Text == listed.token:
			return err
		case isRefusal(said) && e.report.Network == "filtered":
			return ruledOut("the configuration's own lists leave out the test's listener (%s)", said.Text)
		}
		return breach("a command did not reach localhost:%s through the proxy: %s", listed.port, said.Text)
	})
}
