// Package rpc is what the CLI, doctor and the MCP server share in calling the daemon.
package rpc

import (
	"errors"
	"io"

	"google.golang.org/grpc"
)

// Bytes converts texts for a message, whose strings would have to be UTF-8.
func Bytes(texts ...string) [][]byte {
	converted := make([][]byte, len(texts))
	for i, text := range texts {
		converted[i] = []byte(text)
	}
	return converted
}

// Receive hands each message of a stream to use.
func Receive[T any](stream grpc.ServerStreamingClient[T], use func(*T) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = use(message)
		}
		if err != nil {
			return err
		}
	}
}
