package command

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/review"
	"github.com/parcai/parcai/store"
)

// questionOf still holds secrets, and lacks the command.
func questionOf(c *Command, at risk.Request, ruling gate.Ruling) review.Question {
	question := review.Question{Gate: ruling.Model, Findings: c.setting(at.Dir), Dir: at.Dir, Project: at.Project, Intent: c.Intent}
	for _, finding := range ruling.Findings {
		question.Findings = append(question.Findings, strings.Join(append([]string{finding.Message}, finding.Details...), "; "))
	}
	question.Git = "Git's status is not known; the project may not be a git repository."
	if status, err := at.View.Git(at.Project, "status", "--porcelain=v1", "-z", "--branch", "--ignored"); err == nil {
		question.Git = review.DescribeGit(status)
	}
	return question
}

func (c *Command) askModel(ctx context.Context) review.Answer {
	question := c.gate.question
	config, err := modelConfig(c)
	var known []secrets.Secret
	if err == nil {
		// Those in the project's files too, even where the session does not mask them.
		known, _, err = c.runner.Sessions.Secrets(c.Input)
	}
	answer := review.Answer{Result: review.Unreachable}
	if err != nil {
		answer.Reason = err.Error()
	} else {
		c.alsoSecret = slices.Concat(known, []secrets.Secret{{Name: "review key", Real: config.APIKey}})
		answer = review.Ask(ctx, config, withoutSecrets(question, c, c.gate.found))
	}
	c.record.Reviews = append(c.record.Reviews, store.ModelReview{
		Gate: string(question.Gate), Result: string(answer.Result), Reason: answer.Reason, Model: config.Model,
	})
	return answer
}

// withoutSecrets completes a question with the commands, and takes the secrets out.
func withoutSecrets(question review.Question, c *Command, found []risk.Command) review.Question {
	for _, text := range []*string{&question.Dir, &question.Git, &question.Intent} {
		*text = c.redact(*text)
	}
	question.Command = c.redactedText()
	for i, finding := range question.Findings {
		question.Findings[i] = c.redact(finding)
	}
	var inFiles []string
	for _, inner := range found {
		// The findings say what matters in a recipe. All of a build would be too long for the model.
		if inner.InFile && !inner.Indirect && len(inner.Argv) > 0 {
			inFiles = append(inFiles, c.redactedArgv(inner.Argv))
		}
	}
	if len(inFiles) > 0 {
		question.Scripts = map[string]string{"the commands in the script files that it runs": strings.Join(slices.Compact(inFiles), "\n")}
	}
	return question
}

func modelConfig(c *Command) (review.Config, error) {
	settings := c.Input.Policy.Review
	config := review.Config{BaseURL: settings.BaseURL, Model: settings.Model}
	if name := settings.APIKeyEnv; name != "" {
		config.APIKey = cmp.Or(environ.Get(c.Environ, name), os.Getenv(name))
	}
	if config.APIKey == "" && settings.APIKeyFile != "" {
		key, err := os.ReadFile(settings.APIKeyFile)
		if err != nil {
			return config, fmt.Errorf("cannot read review.api_key_file: %w", err)
		}
		config.APIKey = strings.TrimSpace(strings.TrimPrefix(string(key), "\ufeff"))
	}
	input := c.Input
	if settings.Forced {
		input.Environ = nil // Or the caller's own proxy could answer for the model.
	}
	upstream, noProxy, roots, err := plan.Upstream(input)
	if err != nil {
		return config, err
	}
	address, err := url.Parse(settings.BaseURL)
	if err != nil {
		return config, err
	}
	through, err := (&httpproxy.Config{HTTPProxy: upstream, HTTPSProxy: upstream, NoProxy: noProxy}).ProxyFunc()(address)
	config.ExtraRoots = roots
	if through != nil {
		config.Proxy = through.String()
	}
	return config, err
}
