package policy

import (
	"strings"

	"github.com/docker/go-units"

	"github.com/parcai/parcai/internal/problem"
)

func (l *layer) readHistoryBudget(n node) error {
	const example = `a size with its unit, such as "500MiB" or "1.5GiB"`
	if n.kind() != '"' {
		return n.mismatch(example)
	}
	return n.withString(func(text string) (err error) {
		l.historyBudget, err = units.RAMInBytes(strings.TrimSpace(text))
		switch {
		case err != nil || l.historyBudget < 0 || l.historyBudget > 1024*units.PiB:
			return problem.New("%.40q is not a size that a disk can have", text).Hint("write " + example)
		case l.historyBudget < units.MiB:
			return problem.New("%.40q is under 1 MiB, which leaves no room for undo", text).Hint("write " + example)
		}
		return nil
	})
}
