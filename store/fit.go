package store

import (
	"fmt"
	"time"
	"unicode/utf8"
)

const (
	// MaxText is how many bytes of a command or a prompt's subject the log keeps. It keeps
	// 4 KiB of a folder or label, 1 KiB of a sentence, 256 bytes of a name, 32 findings and
	// 64 names. A text or list that was cut ends by saying so.
	MaxText = 16 << 10

	maxPath     = 4 << 10
	maxSentence = 1 << 10
	maxName     = 256
	maxFindings = 32
	maxNames    = 64
	maxReviews  = 8
)

// fitted returns a copy that has a time and a bounded size.
func (e Entry) fitted() Entry {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	if e.Network != nil {
		n := *e.Network
		n.Host, n.Rule, n.Secrets = cut(n.Host, maxName), cut(n.Rule, maxSentence), cutList(n.Secrets, maxNames, maxName)
		e.Network = &n
	}
	if e.Command != nil {
		c := *e.Command
		c.Command, c.Cwd, c.Intent = cut(c.Command, MaxText), cut(c.Cwd, maxPath), cut(c.Intent, maxSentence)
		c.Findings = cutList(c.Findings, maxFindings, maxSentence)
		c.Hosts, c.Secrets = cutList(c.Hosts, maxNames, maxName), cutList(c.Secrets, maxNames, maxName)
		c.Reviews = nil
		for _, review := range e.Command.Reviews[:min(len(e.Command.Reviews), maxReviews)] {
			review.Reason, review.Model = cut(review.Reason, maxSentence), cut(review.Model, maxName)
			c.Reviews = append(c.Reviews, review)
		}
		e.Command = &c
	}
	if e.Approval != nil {
		a := *e.Approval
		a.Subject, a.Title = cut(a.Subject, MaxText), cut(a.Title, maxSentence)
		e.Approval = &a
	}
	if e.Effect != nil {
		f := *e.Effect
		f.What, f.Host, f.Command = cut(f.What, maxSentence), cut(f.Host, maxName), cut(f.Command, maxPath)
		e.Effect = &f
	}
	if e.Step != nil {
		s := *e.Step
		s.Label = cut(s.Label, maxPath)
		e.Step = &s
	}
	return e
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > limit-utf8.UTFMax+1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s… [cut: %d bytes in all]", text[:end], len(text))
}

func cutList(list []string, most, limit int) []string {
	var kept []string
	for _, text := range list[:min(len(list), most)] {
		kept = append(kept, cut(text, limit))
	}
	if len(list) > most {
		kept = append(kept, fmt.Sprintf("[cut: %d in all]", len(list)))
	}
	return kept
}
