package policy

import (
	"cmp"

	"github.com/parcai/parcai/internal/problem"
)

// Review says which model reviews commands. It is empty unless Enabled.
type Review struct {
	// Forced says that the administrator turned it on.
	Enabled, Forced bool
	BaseURL, Model  string
	// APIKeyEnv names a variable, and APIKeyFile is an absolute path.
	APIKeyEnv, APIKeyFile string
}

func (l *Layers) review() Review {
	admin, user := l.admin.review, l.user.review
	if !admin.Enabled && !user.Enabled {
		return Review{}
	}
	r := Review{Enabled: true, Forced: admin.Enabled, BaseURL: admin.BaseURL, Model: admin.Model}
	if !r.Forced {
		r.BaseURL, r.Model = cmp.Or(user.BaseURL, admin.BaseURL), cmp.Or(user.Model, admin.Model)
	}
	// A key never goes to another endpoint than the one that it was meant for.
	adminKey := admin.hasKey() && admin.BaseURL == r.BaseURL
	userKey := user.hasKey() && cmp.Or(user.BaseURL, r.BaseURL) == r.BaseURL
	switch {
	case adminKey && (r.Forced || !userKey):
		r.APIKeyEnv, r.APIKeyFile = admin.APIKeyEnv, admin.APIKeyFile
	case userKey:
		r.APIKeyEnv, r.APIKeyFile = user.APIKeyEnv, user.APIKeyFile
	}
	return r
}

func (r Review) hasKey() bool { return r.APIKeyEnv != "" || r.APIKeyFile != "" }

func (l *Layers) checkReview() error {
	r, file := l.review(), &l.user
	if !r.Enabled || r.BaseURL != "" && r.Model != "" {
		return nil
	}
	if r.Forced {
		file = &l.admin
	}
	return file.read["review.enabled"].blame(problem.New(`model review needs "base_url" and "model"`).
		Hint(`add them beside it, as in "base_url": "http://localhost:11434/v1", "model": "NAME"`))
}
