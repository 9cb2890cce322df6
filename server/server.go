// Package server is parcaid: the gRPC service, and the daemon's life around it.
package server

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/parcai/parcai/internal/problem"
	managed "github.com/parcai/parcai/internal/sys/service"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/version"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/command"
	"github.com/parcai/parcai/server/internal/session"
)

const (
	idleTime = 10 * time.Minute
	// drainTime is how long callers get to read their last messages at shutdown.
	drainTime = 2 * time.Second

	logMegabytes = 5
	logBackups   = 2

	maxRequestBytes = 4 << 20
	maxHeaderBytes  = 64 << 10
	flowWindow      = 2 * stdinWindow
)

// service implements the gRPC API.
type service struct {
	parcaiv1.UnimplementedParcaiServer
	command.Runner
	log     *zap.Logger
	started time.Time
	stop    func()
	// stopping ends when the daemon begins to stop.
	stopping context.Context
	// calls counts the Exec calls that are open.
	calls atomic.Int32
	// news is for the first command to hear.
	news atomic.Pointer[problem.Notice]
}

// Serve runs the daemon of a state folder until ctx ends or a client stops it. It
// fails if that folder has a daemon already. The program must have called executor.Main.
// Under systemd it takes the activated socket, and reports when it is ready and stopping.
func Serve(ctx context.Context, stateDir string) error {
	if err := statedir.Dir(stateDir).Create(); err != nil {
		return err
	}
	// Sandboxes follow no link to a session's files.
	realDir, err := filepath.EvalSymlinks(stateDir)
	if err != nil {
		return err
	}
	dir := statedir.Dir(realDir)
	handover, err := managed.Accept(dir)
	if err != nil {
		return err
	}
	var news *problem.Notice
	records, err := becomeTheInstance(ctx, dir, handover.Listener != nil, func(notice problem.Notice) { news = &notice })
	if err != nil {
		return err
	}
	// The mark outlasts the lock, so that no client takes a leaving daemon for a serving one.
	unmark := func() {}
	defer func() { unmark() }()
	defer records.Close()
	logFile := &lumberjack.Logger{Filename: dir.Log(), MaxSize: logMegabytes, MaxBackups: logBackups}
	defer logFile.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &service{Runner: command.Runner{Dir: dir, Homes: ownHomes(), Store: records}, started: time.Now(), stop: stop, stopping: ctx}
	s.log = newLog(notedWriter{logFile, &outage{consequence: "parcaid has lost lines of its own log", news: &s.news}})
	// That is where a stopped panic leaves its stack.
	defer zap.RedirectStdLog(s.log)()
	records.ObserveLog((&outage{consequence: "new entries of the audit trail could only be kept in memory", news: &s.news}).note)
	s.news.Store(news)
	if news != nil {
		s.log.Warn(news.Message)
	}
	listener, err := listen(dir, handover.Listener, stop)
	if err != nil {
		return err
	}
	defer listener.Close()
	if s.Sessions, err = session.NewManager(dir.Join("sessions"), records, s.log, idleTime); err != nil {
		return err
	}
	defer s.Sessions.SaveNotices()
	if err := handover.Ready(); err != nil {
		s.log.Warn("cannot report readiness", zap.Error(err))
	}
	return s.serve(ctx, listener, func() {
		unmark = managed.MarkLeaving(dir)
		_ = handover.Stopping() // The manager sees the exit anyway.
	})
}

func newLog(file io.Writer) *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(config), zapcore.AddSync(file), zap.InfoLevel))
}

func ownHomes() []string {
	homes := []string{os.Getenv("HOME")}
	if account, err := user.Current(); err == nil {
		homes = append(homes, account.HomeDir)
	}
	return slices.Compact(slices.DeleteFunc(homes, func(home string) bool { return !filepath.IsAbs(home) }))
}

func (s *service) newRPC(options ...grpc.ServerOption) *grpc.Server {
	rpc := grpc.NewServer(append(options,
		grpc.Creds(ownerOnly{TransportCredentials: insecure.NewCredentials(), uid: os.Geteuid(), log: s.log}),
		grpc.MaxRecvMsgSize(maxRequestBytes), grpc.MaxHeaderListSize(maxHeaderBytes),
		// Fixed windows spare each new connection a ping, and kept goroutines have their stacks grown.
		grpc.StaticConnWindowSize(flowWindow), grpc.StaticStreamWindowSize(flowWindow), grpc.NumStreamWorkers(1),
		grpc.UnaryInterceptor(s.interceptUnary), grpc.StreamInterceptor(s.interceptStream),
	)...)
	parcaiv1.RegisterParcaiServer(rpc, s)
	return rpc
}

func (s *service) serve(ctx context.Context, listener net.Listener, leaving func()) error {
	rpc := s.newRPC()
	checks := health.NewServer()
	checks.SetServingStatus(parcaiv1.Parcai_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(rpc, checks)
	reflection.Register(rpc)

	s.log.Info("started", zap.String("version", version.String()), zap.Int("pid", os.Getpid()))
	failed := make(chan error, 1)
	go func() { failed <- rpc.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	leaving()
	// First, so that a new client starts the next daemon instead of meeting this one.
	if closeErr := listener.Close(); !errors.Is(closeErr, net.ErrClosed) {
		err = errors.Join(err, closeErr)
	}
	checks.Shutdown()
	s.stop()
	s.Sessions.Stop()
	impatience := time.AfterFunc(drainTime, rpc.Stop)
	defer impatience.Stop()
	rpc.GracefulStop()
	s.log.Info("stopped", zap.Error(err))
	return err
}
