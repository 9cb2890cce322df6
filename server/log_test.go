package server

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/command"
	"github.com/parcai/parcai/server/internal/session"
	"github.com/parcai/parcai/store"
)

type logStream struct {
	parcaiv1.Parcai_LogServer
	ctx  context.Context
	each func(*parcaiv1.LogResponse)
}

func (s logStream) Context() context.Context { return s.ctx }

func (s logStream) Send(page *parcaiv1.LogResponse) error {
	s.each(page)
	return fitsAMessage(page)
}

func fitsAMessage(message proto.Message) error {
	data, err := proto.Marshal(message)
	if len(data) >= 4<<20 {
		return errors.New("the message is too long")
	}
	return err
}

func serviceWithLog(t *testing.T, entries ...store.Entry) *service {
	records, err := store.Open(filepath.Join(t.TempDir(), "db"), time.Second)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { records.Close() })
	for _, entry := range entries {
		records.Append(entry)
	}
	return &service{stopping: t.Context(), Runner: command.Runner{Store: records}}
}

func TestLogFilters(t *testing.T) {
	now := time.Now()
	s := serviceWithLog(t,
		store.Entry{Time: now.Add(-time.Hour), Command: &store.CommandRecord{Command: "a\nb", Verdict: "run"}},
		store.Entry{Time: now, Command: &store.CommandRecord{Command: "rm x", Verdict: "ask", Refused: true}},
		store.Entry{Approval: &store.ApprovalRecord{Subject: "rm x"}},
		store.Entry{Session: "other", Step: &store.StepRecord{Label: "x"}},
		store.Entry{Network: &store.NetworkDecision{Host: "x.test"}},
		store.Entry{Network: &store.NetworkDecision{Allowed: true}},
	)
	for request, want := range map[*parcaiv1.LogRequest][]uint64{
		{}:                                      {1, 2, 3, 4, 5, 6},
		{SinceUnixMs: now.UnixMilli()}:          {2, 3, 4, 5, 6},
		{UntilUnixMs: now.UnixMilli()}:          {1},
		{Kinds: []string{"step", "approval"}}:   {3, 4},
		{Verdict: parcaiv1.Verdict_VERDICT_ASK}: {2},
		{Refused: true}:                         {2, 3, 5},
		{Refused: true, Limit: 2}:               {3, 5},
		{Contains: "x"}:                         {2, 3, 4, 5},
		{Contains: `a\nb`}:                      {1},
		{Session: "other"}:                      {4},
	} {
		var got []uint64
		request.AllProjects = true
		err := s.Log(request, logStream{ctx: t.Context(), each: func(page *parcaiv1.LogResponse) {
			got = append(got, each(page.GetEntries(), (*parcaiv1.LogEntry).GetId)...)
		}})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: %v, %v", request, got, err)
		}
	}
	if err := s.Log(&parcaiv1.LogRequest{Kinds: []string{"commands"}}, nil); !errors.As(err, &misuse{}) {
		t.Errorf("an unknown kind: %v", err)
	}
	if wanted := logFilter(&parcaiv1.LogRequest{}, "/p"); !wanted(store.Entry{Project: []byte("/p")}) || wanted(store.Entry{Project: []byte("/q")}) {
		t.Error("projects are not told apart")
	}
}

func TestFollowingEndsWithTheDaemon(t *testing.T) {
	s := serviceWithLog(t, store.Entry{})
	s.stopping, s.stop = context.WithCancel(t.Context())
	err := s.Log(&parcaiv1.LogRequest{AllProjects: true, Follow: true}, logStream{ctx: t.Context(), each: func(page *parcaiv1.LogResponse) {
		if page.GetEntries()[0].GetId() == 1 {
			s.Store.Append(store.Entry{})
		} else {
			s.stop()
		}
	}})
	if !errors.Is(err, session.ErrStopping) {
		t.Errorf("ended with %v", err)
	}
}

func TestTheLargestEntriesFitInMessages(t *testing.T) {
	long := "\xff" + strings.Repeat(`"`, 300) + strings.Repeat("\x7f", store.MaxText)
	list := slices.Repeat([]string{long}, 70)
	entry := store.Entry{Project: []byte(long[:4096]), Command: &store.CommandRecord{
		Command: long, Cwd: long, Intent: long, Findings: list, Hosts: list, Secrets: list, Verdict: "ask", Risk: "high",
		Reviews: slices.Repeat([]store.ModelReview{{Reason: long, Model: long}}, 10),
	}}
	s, count := serviceWithLog(t, slices.Repeat([]store.Entry{entry}, 100)...), 0
	err := s.Log(&parcaiv1.LogRequest{AllProjects: true, Limit: 20}, logStream{ctx: t.Context(), each: func(page *parcaiv1.LogResponse) {
		count += len(page.GetEntries())
		if got := page.GetEntries()[0].GetCommand(); !strings.HasPrefix(got.GetCommand(), `\xff"`) || got.GetRisk() != parcaiv1.Risk_RISK_HIGH {
			t.Errorf("%.10q, %v", got.GetCommand(), got.GetRisk())
		}
	}})
	if err != nil || count != 20 {
		t.Errorf("%d entries: %v", count, err)
	}
	report, err := s.Report(t.Context(), &parcaiv1.ReportRequest{AllProjects: true, Html: true})
	if err := errors.Join(err, fitsAMessage(report)); err != nil || report.GetAsk() != 100 || len(report.GetHtml()) == 0 {
		t.Errorf("a report of %d bytes: %v", proto.Size(report), err)
	}
}
