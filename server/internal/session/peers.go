package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/policy"
)

// Shells and agents last long, and one apply or discard settles the work of all in a session. So each hears of the others.

const keepApart = "`--session NAME` gives each its own clone"

// name is the start of the run's command.
func (r *Run) name() string {
	const longest = 60
	line, _, more := strings.Cut(r.activity.Label, "\n")
	if letters := []rune(line); more || len(letters) > longest {
		return string(letters[:min(len(letters), longest)]) + "..."
	}
	return line
}

// peersOf returns the other shells and agents that are running on the clone, if the run is one too.
func (s *Session) peersOf(r *Run) (peers []*Run) {
	for other := range s.pool.runs {
		if other != r && other.lasts && r.lasts && onClone(other.box) && onClone(r.box) {
			peers = append(peers, other)
		}
	}
	return peers
}

func namesOf(runs []*Run) string {
	var names []string
	for _, run := range runs {
		names = append(names, "`"+run.name()+"`")
	}
	slices.Sort(names)
	return history.ListSome(names)
}

// meetPeers follows a run's start.
func (r *Run) meetPeers() {
	r.turns = []string{r.activity.Turn}
	peers := r.session.peersOf(r)
	if peers == nil {
		return
	}
	for _, other := range peers {
		r.met, other.met = append(r.met, other), append(other.met, r)
	}
	r.session.notices.tell(keepApart, "this shares the session %q with %s: they work on the same files, and an apply or a discard takes the work of both",
		r.session.Name, namesOf(peers))
}

// madeAlone reports whether a step has only this run's work.
func (r *Run) madeAlone(step timeline.Step) bool {
	return slices.Contains(r.turns, step.Turn) && !slices.ContainsFunc(r.met, func(other *Run) bool {
		// One that tells of no calls may write at any time.
		return step.Kind == timeline.Overlap || !other.hadCalls && slices.Contains(step.Others, other.activity.Label)
	})
}

// tellOfOthersWork follows the end of a shell or an agent, whose user is about to settle what is staged, or has had it applied.
func (r *Run) tellOfOthersWork(settled bool) error {
	s := r.session
	running := s.peersOf(r)
	if settled && r.mode == policy.Apply && running != nil {
		s.notices.tell(keepApart, "this also applied what %s, which is still running, has written so far", namesOf(running))
	}
	if settled || !r.lasts || !onClone(r.box) {
		return nil
	}
	paths, err := s.clone.StagedBy(func(step timeline.Step) bool { return !r.madeAlone(step) })
	if paths == nil {
		return err
	}
	whose := "other commands"
	if running != nil {
		whose = fmt.Sprintf("%s, which is still running,", namesOf(running))
	} else if r.met != nil {
		whose = namesOf(r.met)
	}
	s.notices.tell("to settle only some, keep them and give paths to `parcaictl apply` or `discard`; "+keepApart,
		"an apply or a discard also takes what %s may have staged in this session: %s", whose, history.ListSome(paths))
	return nil
}
