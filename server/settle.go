package server

import (
	"path/filepath"
	"slices"

	"google.golang.org/grpc"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/relpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
	"github.com/parcai/parcai/store"
)

type settleStream = grpc.ServerStreamingServer[parcaiv1.SettleResponse]

// settle streams the progress, notices and outcome of work on a clone.
func (s *service) settle(t target, action string, stream settleStream, work func(session.Progress, *clone.Outcome) ([]problem.Notice, error)) error {
	progress := newProgressSender(func(message *parcaiv1.Progress) {
		_ = stream.Send(&parcaiv1.SettleResponse{Message: &parcaiv1.SettleResponse_Progress{Progress: message}})
	})
	var outcome clone.Outcome
	notices, err := work(progress.report, &outcome)
	progress.wait()
	s.deliver(t, notices, func(notice *parcaiv1.Notice) error {
		return stream.Send(&parcaiv1.SettleResponse{Message: &parcaiv1.SettleResponse_Notice{Notice: notice}})
	})
	// Work that failed in the end may still have taken a step.
	if found := s.sessions.Find(t.project, t.name); found != nil {
		recordSteps(found, action, outcome)
	}
	if err != nil {
		return err
	}
	return stream.Send(&parcaiv1.SettleResponse{Message: &parcaiv1.SettleResponse_Outcome{Outcome: outcomeMessage(outcome)}})
}

func recordSteps(in *session.Session, action string, outcome clone.Outcome) {
	if recordStep(in, "discard", outcome.Discarded); outcome.Step != outcome.Discarded {
		recordStep(in, action, outcome.Step)
	}
}

func recordStep(in *session.Session, action string, step *timeline.Step) {
	if step != nil {
		in.Record(store.Entry{Step: &store.StepRecord{Action: action, Step: step.ID, Count: uint64(step.Count), Label: redactedLabel(in, step.Label)}})
	}
}

// redactedLabel comes before the timeline shortens a label, which could leave half a secret.
func redactedLabel(in *session.Session, label string) string {
	return secrets.Redact(label, nil, in.KnownSecrets())
}

func (s *service) Apply(request *parcaiv1.ApplyRequest, stream settleStream) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	options := clone.ApplyOptions{Paths: paths, Prefer: sides[request.GetPrefer()], IncludeHeld: request.GetIncludeHeld(), Revision: request.GetRevision()}
	return s.settle(t, "apply", stream, func(progress session.Progress, outcome *clone.Outcome) ([]problem.Notice, error) {
		return s.withClone(stream.Context(), t, progress, func(c *clone.Clone) (err error) {
			*outcome, err = c.Apply(options)
			return err
		})
	})
}

func (s *service) Discard(request *parcaiv1.DiscardRequest, stream settleStream) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	return s.settle(t, "discard", stream, func(progress session.Progress, outcome *clone.Outcome) ([]problem.Notice, error) {
		return s.withClone(stream.Context(), t, progress, func(c *clone.Clone) (err error) {
			*outcome, err = c.Discard(clone.DiscardOptions{Paths: paths, Revision: request.GetRevision()})
			return err
		})
	})
}

func (s *service) Undo(request *parcaiv1.UndoRequest, stream settleStream) error {
	t, err := s.resolve(request.GetTarget())
	if err != nil {
		return err
	}
	return s.settle(t, "undo", stream, func(progress session.Progress, outcome *clone.Outcome) (notices []problem.Notice, err error) {
		if found := s.sessions.Find(t.project, t.name); found != nil {
			*outcome, notices, err = found.Undo(stream.Context(), progress, clone.UndoOptions{Step: request.GetStep(), Force: request.GetForce()})
		}
		return notices, err
	})
}

func (s *service) Checkpoint(request *parcaiv1.CheckpointRequest, stream settleStream) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	options, err := checkpointTargets(t.project, resolveLinks(t.home), paths)
	if err != nil {
		return err
	}
	// A session that has no clone yet gets the one that a plain command would.
	resolved, err := s.plainPolicy(t)
	if err != nil {
		return err
	}
	if resolved.Backend, err = s.sessions.ChooseBackend(resolved); err != nil {
		return err
	}
	input := s.planInput(t, resolved, nil)
	if options.Real, err = realTargets(t, request.GetRealPaths(), plan.Protected(input)); err != nil {
		return err
	}
	in, shape := s.sessions.Ensure(t.project, t.name), session.ShapeOf(input)
	return s.settle(t, "checkpoint", stream, func(progress session.Progress, outcome *clone.Outcome) ([]problem.Notice, error) {
		return in.WithClone(stream.Context(), &shape, progress, func(c *clone.Clone) (err error) {
			options.Label = redactedLabel(in, request.GetLabel())
			*outcome, err = c.Checkpoint(options)
			return err
		})
	})
}

// checkpointTargets sorts paths, as a command would name them, into the clone and the private home.
func checkpointTargets(project, home string, paths []string) (options clone.CheckpointOptions, err error) {
	if len(paths) == 0 {
		paths = []string{"/"}
	}
	for _, path := range paths {
		inProject := relpath.Holds(project, path)
		if inProject || relpath.Holds(path, project) {
			options.Clone = append(options.Clone, path)
		}
		switch inHome, isInHome := relpath.Within(home, path); {
		case inProject:
		case isInHome:
			options.Home = append(options.Home, inHome)
		case relpath.Holds(path, home):
			options.Home = append(options.Home, ".")
		case !relpath.Holds(path, project):
			return options, misuse{problem.New("%s is neither in the project nor in the home", path).Hint("`checkpoint --rw PATH` saves a real path")}
		}
	}
	return options, nil
}

func realTargets(t target, names [][]byte, protected []string) ([]string, error) {
	paths, err := t.paths(names)
	for i, path := range paths {
		if paths[i], err = filepath.EvalSymlinks(path); err != nil {
			return nil, problem.New("cannot save %s: %w", path, err).Hint("name a path that exists")
		}
		if j := slices.IndexFunc(protected, func(closed string) bool {
			return relpath.MayHold(closed, paths[i]) || relpath.MayHold(paths[i], closed)
		}); j >= 0 {
			return nil, problem.New("cannot save %s: parcai never copies %s", path, protected[j]).Hint("name only the paths that the command will change")
		}
	}
	return paths, err
}
