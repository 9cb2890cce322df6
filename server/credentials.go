package server

import (
	"context"
	"fmt"
	"net"

	"go.uber.org/zap"
	"google.golang.org/grpc/credentials"
	grpcpeer "google.golang.org/grpc/peer"

	"github.com/parcai/parcai/internal/sys/peer"
)

// ownerOnly lets in only peers with the daemon's own uid, whatever the socket's mode.
type ownerOnly struct {
	credentials.TransportCredentials
	uid int
	log *zap.Logger
}

type owner struct {
	credentials.CommonAuthInfo
	pid int
}

// callerPID is the process that made a call's connection.
func callerPID(ctx context.Context) int {
	from, found := grpcpeer.FromContext(ctx)
	if !found {
		return 0
	}
	caller, _ := from.AuthInfo.(owner)
	return caller.pid
}

func (owner) AuthType() string { return "peer uid" }

func (o ownerOnly) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	uid, pid, err := peer.Identity(conn)
	if err == nil && uid != o.uid {
		err = fmt.Errorf("the peer has uid %d", uid)
	}
	if err != nil {
		o.log.Warn("refused a connection", zap.Error(err))
		return nil, nil, err
	}
	return conn, owner{credentials.CommonAuthInfo{SecurityLevel: credentials.PrivacyAndIntegrity}, pid}, nil
}

func (o ownerOnly) Clone() credentials.TransportCredentials { return o }
