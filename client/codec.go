package client

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// execCodec handles the few messages that every command needs, and leaves all others to
// the library. That builds tables for the whole API at first use, which takes a tenth of a
// short command's time, and it allocates for each piece of output. One serves one call.
type execCodec struct {
	encoding.CodecV2
	// received holds the last response, whose output is valid until the next.
	received []byte
}

func newExecCodec() *execCodec { return &execCodec{CodecV2: encoding.GetCodecV2(grpcproto.Name)} }

func (c *execCodec) Marshal(message any) (mem.BufferSlice, error) {
	request, _ := message.(*parcaiv1.ExecRequest)
	if wire, plain := encodePlain(request); plain {
		return mem.BufferSlice{mem.SliceBuffer(wire)}, nil
	}
	return c.CodecV2.Marshal(message)
}

func (c *execCodec) Unmarshal(data mem.BufferSlice, message any) error {
	c.received = slices.Grow(c.received[:0], data.Len())[:data.Len()]
	data.CopyTo(c.received)
	if response, ok := message.(*parcaiv1.ExecResponse); ok && decodePlain(c.received, response) {
		return nil
	}
	return c.CodecV2.Unmarshal(data, message)
}

func encodePlain(request *parcaiv1.ExecRequest) (wire []byte, plain bool) {
	if request.GetStart() == nil && request.GetStdinEnd() == nil {
		return nil, false
	}
	return encodeFields(reflect.ValueOf(request.GetMessage()))
}

// encodeFields goes by a generated struct's tags, so a new field needs nothing here.
// It gives up on a kind of field that it does not know, and on unknown fields.
func encodeFields(message reflect.Value) (wire []byte, plain bool) {
	for field, value := range message.Elem().Fields() {
		tag := strings.Split(field.Tag.Get("protobuf"), ",")
		switch {
		case value.IsZero(), field.Name == "state", field.Name == "sizeCache":
			continue
		case len(tag) < 2:
			return nil, false
		}
		number, _ := strconv.Atoi(tag[1])
		wire, plain = appendField(wire, protowire.Number(number), tag[0], value)
		if !plain {
			return nil, false
		}
	}
	return wire, true
}

func appendField(wire []byte, number protowire.Number, encoded string, value reflect.Value) (_ []byte, plain bool) {
	varint := func(n uint64) ([]byte, bool) {
		return protowire.AppendVarint(protowire.AppendTag(wire, number, protowire.VarintType), n), encoded == "varint"
	}
	bytes := func(data []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(wire, number, protowire.BytesType), data)
	}
	switch content := value.Interface().(type) {
	case []byte:
		return bytes(content), true
	case string:
		return bytes([]byte(content)), true
	case [][]byte:
		for _, element := range content {
			wire = bytes(element)
		}
		return wire, true
	}
	switch direct := reflect.Indirect(value); {
	case direct.Kind() == reflect.Struct:
		inner, plain := encodeFields(value)
		return bytes(inner), plain
	case direct.Kind() == reflect.Bool:
		return varint(protowire.EncodeBool(direct.Bool()))
	case direct.CanUint():
		return varint(direct.Uint())
	case direct.CanInt():
		return varint(uint64(direct.Int()))
	}
	return nil, false
}

// The numbers of ExecResponse's fields.
const (
	startedField = 1
	stdoutField  = 2
	stderrField  = 3
	exitField    = 10
)

// decodePlain reads output, the start, and an exit that has only a code.
func decodePlain(wire []byte, response *parcaiv1.ExecResponse) bool {
	number, kind, n := protowire.ConsumeTag(wire)
	if n < 0 || kind != protowire.BytesType {
		return false
	}
	body, size := protowire.ConsumeBytes(wire[n:])
	if n+size != len(wire) {
		return false
	}
	switch first, alone := onlyFirstField(body); {
	case number == stdoutField:
		response.Message = &parcaiv1.ExecResponse_Stdout{Stdout: body}
	case number == stderrField:
		response.Message = &parcaiv1.ExecResponse_Stderr{Stderr: body}
	case number == startedField && alone:
		response.Message = &parcaiv1.ExecResponse_Started{Started: &parcaiv1.Started{StdinWindow: uint32(first)}}
	case number == exitField && alone:
		response.Message = &parcaiv1.ExecResponse_Exit{Exit: &parcaiv1.Exit{Code: int32(first)}}
	default:
		return false
	}
	return true
}

// onlyFirstField reads a message that holds nothing but the number in field 1.
func onlyFirstField(body []byte) (value uint64, alone bool) {
	if len(body) == 0 {
		return 0, true
	}
	value, n := protowire.ConsumeVarint(body[1:])
	return value, uint64(body[0]) == protowire.EncodeTag(1, protowire.VarintType) && 1+n == len(body)
}
