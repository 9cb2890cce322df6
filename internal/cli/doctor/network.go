package doctor

import (
	"fmt"
	"path/filepath"
	"strings"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// withService runs a check against a new listener that the probe reaches unconfined.
func (c *checker) withService(check func(*service) error) error {
	s, err := serve(nil)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := c.control("fetch", s.port, s.token); err != nil {
		return err
	}
	return check(s)
}

func (c *checker) keptFrom(s *service, flags *parcaiv1.Flags, action string) error {
	said, err := c.confined(flags, action, s.port)
	if said.Text == s.token {
		return breach("a command reached the host's port %s", s.port)
	}
	return err
}

func (c *checker) cutNetwork() error {
	return c.withService(func(s *service) error { return c.keptFrom(s, &parcaiv1.Flags{NoNetwork: true}, "fetch") })
}

// withFilter runs a check while the project's allowlist names one listener.
func (c *checker) withFilter(check func(listed *service) error) error {
	switch {
	case c.offline != nil:
		return ruledOut("the network's settings do not work with a throw-away home: %v", c.offline)
	case c.report.Network == "none":
		return ruledOut("the configuration cuts the network")
	}
	return c.withService(func(listed *service) error {
		file := filepath.Join(c.project, ".parcai.json")
		err := plant(file, fmt.Sprintf(`{"on_exit": "ask", "network": {"allowlist": ["localhost:%s"]}}`, listed.port))
		if err == nil && c.report.Network == "filtered" {
			// Beside another filter, to list a loopback service widens.
			err = c.trust()
		}
		if err == nil {
			err = check(listed)
		}
		return gravest(err, plant(file, plainConfig))
	})
}

func (c *checker) trust() error {
	api := c.client.API()
	shown, err := api.Trust(c.ctx, &parcaiv1.TrustRequest{Target: c.target()})
	if err != nil || shown.GetDigest() == "" {
		return err
	}
	c.trusted = true
	_, err = api.Trust(c.ctx, &parcaiv1.TrustRequest{Target: c.target(), AcceptDigest: shown.GetDigest()})
	return err
}

func isRefusal(said answer) bool { return !said.Done && strings.HasPrefix(said.Text, "403") }

func (c *checker) reachUnlisted() error {
	return c.withFilter(func(*service) error {
		return c.withService(func(unlisted *service) error {
			direct := c.keptFrom(unlisted, nil, "fetch")
			said, err := c.confined(nil, "fetch-by-proxy", unlisted.port)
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

func (c *checker) reachListed() error {
	return c.withFilter(func(listed *service) error {
		said, err := c.confined(nil, "fetch-by-proxy", listed.port)
		switch {
		case err != nil || said.Text == listed.token:
			return err
		case isRefusal(said) && c.report.Network == "filtered":
			return ruledOut("the configuration's own lists leave out the test's listener (%s)", said.Text)
		}
		return breach("a command did not reach localhost:%s through the proxy: %s", listed.port, said.Text)
	})
}
