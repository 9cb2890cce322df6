// Package parcaiv1 is the generated code of parcaid's gRPC API; parcai.proto documents it.
package parcaiv1

//go:generate go -C ../../../tools run ./protogen
