package server

import (
	"slices"

	"google.golang.org/grpc"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/command"
	"github.com/parcai/parcai/server/internal/session"
)

type stepStream = grpc.ServerStreamingServer[parcaiv1.SettleResponse]

// step streams the progress, notices and outcome of work on a session. One that was never used has nothing to work on.
func (s *service) step(t command.Target, stream stepStream, work func(*session.Session, session.Progress) (clone.Outcome, []problem.Notice, error)) (err error) {
	var outcome clone.Outcome
	var notices []problem.Notice
	if found := s.Sessions.Find(t.Project, t.Session); found != nil {
		report, done := sendProgress(func(message *parcaiv1.Progress) {
			_ = stream.Send(&parcaiv1.SettleResponse{Message: &parcaiv1.SettleResponse_Progress{Progress: message}})
		})
		outcome, notices, err = work(found, report)
		done()
	} else {
		notices = s.Sessions.LeftBehind(t.Project)
	}
	s.deliver(t, notices, func(notice *parcaiv1.Notice) error {
		return stream.Send(&parcaiv1.SettleResponse{Message: &parcaiv1.SettleResponse_Notice{Notice: notice}})
	})
	if err != nil {
		return err
	}
	return stream.Send(&parcaiv1.SettleResponse{Message: &parcaiv1.SettleResponse_Outcome{Outcome: outcomeMessage(outcome)}})
}

func (s *service) Apply(request *parcaiv1.ApplyRequest, stream stepStream) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	options := clone.ApplyOptions{Paths: paths, Prefer: sides[request.GetPrefer()], IncludeHeld: request.GetIncludeHeld(), Revision: request.GetRevision()}
	options.AsBranch = request.GetAsBranch()
	if err := readWayToApply(request, &options); err != nil {
		return misuse{err}
	}
	return s.step(t, stream, func(in *session.Session, progress session.Progress) (clone.Outcome, []problem.Notice, error) {
		return in.Apply(stream.Context(), progress, options)
	})
}

// readWayToApply takes in what a request gives the host in place of the clone's versions.
func readWayToApply(request *parcaiv1.ApplyRequest, options *clone.ApplyOptions) error {
	options.Markers = request.GetMarkers()
	if request.Resolution != nil {
		options.Resolution = append([]byte{}, request.GetResolution()...)
	}
	for _, pick := range request.GetPicks() {
		if options.Picks == nil {
			options.Picks = map[string][]uint32{}
		}
		options.Picks[string(pick.GetPath())] = append(options.Picks[string(pick.GetPath())], pick.GetHunks()...)
	}
	ways := []bool{options.Prefer != 0, options.Markers, options.Picks != nil, options.Resolution != nil}
	if options.AsBranch != "" && slices.Contains(ways[1:], true) {
		return problem.New("a branch gets whole changes, so it takes no markers, picks or resolution")
	}
	switch {
	case options.Prefer == clone.BaseSide:
		return problem.New("prefer the clone or the host")
	case len(slices.DeleteFunc(ways, func(given bool) bool { return !given })) > 1:
		return problem.New("give only one of prefer, markers, picks and resolution")
	case (options.Picks != nil || options.Resolution != nil) && options.Revision == "":
		return problem.New("picks and a resolution need the revision that they were made from")
	}
	return nil
}

func (s *service) Discard(request *parcaiv1.DiscardRequest, stream stepStream) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	options := clone.DiscardOptions{Paths: paths, Revision: request.GetRevision(), Hunks: request.GetHunks()}
	if len(options.Hunks) > 0 && options.Revision == "" {
		return misuse{problem.New("hunks need the revision that they were made from")}
	}
	return s.step(t, stream, func(in *session.Session, progress session.Progress) (clone.Outcome, []problem.Notice, error) {
		return in.Discard(stream.Context(), progress, options)
	})
}

func (s *service) Undo(request *parcaiv1.UndoRequest, stream stepStream) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	choice := timeline.Choice{Step: request.GetStep(), Turn: request.GetTurn(), Redo: request.GetRedo()}
	if choice.Turn && choice.Redo || choice.Step != 0 && (choice.Turn || choice.Redo) {
		return misuse{problem.New("give only one of a step, turn and redo")}
	}
	options := clone.UndoOptions{Choice: choice, Paths: paths, Force: request.GetForce(), StagedOnly: request.GetStagedOnly()}
	if request.GetFlags() != nil {
		caller, err := s.Policy(t, flagsOf(request.GetFlags()))
		if err != nil {
			return err
		}
		for _, denied := range caller.Deny {
			options.Denied = append(options.Denied, denied.Path, command.ResolveLinks(denied.Path))
		}
	}
	return s.step(t, stream, func(in *session.Session, progress session.Progress) (clone.Outcome, []problem.Notice, error) {
		return in.Undo(stream.Context(), progress, options)
	})
}

func (s *service) Checkpoint(request *parcaiv1.CheckpointRequest, stream stepStream) error {
	t, paths, err := s.resolveWithPaths(request.GetTarget(), request.GetPaths())
	if err != nil {
		return err
	}
	for _, path := range paths {
		touches := func(folder string) bool { return relpath.Holds(folder, path) || relpath.Holds(path, folder) }
		if !touches(t.Project) && !touches(command.ResolveLinks(t.Home)) {
			return misuse{problem.New("%s is neither in the project nor in the home", path).Hint("`checkpoint --rw PATH` saves a real path")}
		}
	}
	if len(paths) == 0 {
		paths = []string{"/"}
	}
	realPaths, err := pathsOf(t, request.GetRealPaths())
	if err != nil {
		return err
	}
	resolved, err := s.plainPolicy(t)
	if err != nil {
		return err
	}
	if resolved.Backend, err = s.Sessions.ChooseBackend(resolved); err != nil {
		return err
	}
	s.Sessions.Ensure(t.Project, t.Session)
	return s.step(t, stream, func(in *session.Session, progress session.Progress) (clone.Outcome, []problem.Notice, error) {
		return in.Checkpoint(stream.Context(), progress, s.PlanInput(t, resolved, nil), paths, realPaths, request.GetLabel())
	})
}
