package client

import (
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func drawValue(t *rapid.T, field protoreflect.FieldDescriptor, blank protoreflect.Value) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.MessageKind:
		fill(t, blank.Message())
		return blank
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(rapid.Bool().Draw(t, "bool"))
	case protoreflect.StringKind:
		return protoreflect.ValueOf(rapid.String().Draw(t, "string"))
	case protoreflect.BytesKind:
		return protoreflect.ValueOf(append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")...))
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(protoreflect.EnumNumber(rapid.Int32().Draw(t, "enum")))
	case protoreflect.Int32Kind:
		return protoreflect.ValueOf(rapid.Int32().Draw(t, "int32"))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOf(rapid.Int64().Draw(t, "int64"))
	case protoreflect.Uint32Kind:
		return protoreflect.ValueOf(rapid.Uint32().Draw(t, "uint32"))
	}
	return protoreflect.ValueOf(rapid.Uint64().Draw(t, "uint64"))
}

// fill sets any of a message's fields, those that the API gains later too.
func fill(t *rapid.T, message protoreflect.Message) {
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case rapid.Bool().Draw(t, "absent"):
		case field.IsList():
			list := message.Mutable(field).List()
			for range rapid.IntRange(0, 3).Draw(t, "length") {
				list.Append(drawValue(t, field, list.NewElement()))
			}
		default:
			message.Set(field, drawValue(t, field, message.NewField(field)))
		}
	}
}

func TestEveryStartIsEncodedWithoutTheLibraryAndReadBackByIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start, got := &parcaiv1.ExecStart{}, &parcaiv1.ExecRequest{}
		fill(t, start.ProtoReflect())
		request := &parcaiv1.ExecRequest{Message: &parcaiv1.ExecRequest_Start{Start: start}}
		proto.Size(request) // It leaves state in the structs.
		wire, plain := encodePlain(request)
		if err := proto.Unmarshal(wire, got); !plain || err != nil || !proto.Equal(got, request) {
			t.Fatalf("plain: %t, %v\n got %v\nwant %v", plain, err, got, request)
		}
	})
}

func TestUnknownFieldsReachTheDaemon(t *testing.T) {
	flags, got := &parcaiv1.Flags{}, &parcaiv1.ExecRequest{}
	flags.ProtoReflect().SetUnknown([]byte{0xf8, 0x07, 1})
	request := &parcaiv1.ExecRequest{Message: &parcaiv1.ExecRequest_Start{Start: &parcaiv1.ExecStart{Flags: flags}}}
	wire, err := newExecCodec().Marshal(request)
	if err != nil || proto.Unmarshal(wire.Materialize(), got) != nil || !proto.Equal(got, request) {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestResponsesAreReadAsTheLibraryReadsThem(t *testing.T) {
	codec := newExecCodec()
	rapid.Check(t, func(t *rapid.T) {
		sent := (&parcaiv1.ExecResponse{}).ProtoReflect()
		fields := sent.Descriptor().Fields()
		field := fields.Get(rapid.IntRange(0, fields.Len()-1).Draw(t, "field"))
		sent.Set(field, drawValue(t, field, sent.NewField(field)))
		wire, _ := proto.Marshal(sent.Interface())
		switch rapid.IntRange(0, 3).Draw(t, "damage") {
		case 0:
			wire = wire[:rapid.IntRange(0, len(wire)).Draw(t, "cut")]
		case 1:
			wire = append(wire, rapid.SliceOf(rapid.Byte()).Draw(t, "more")...)
		}
		got, want := &parcaiv1.ExecResponse{}, &parcaiv1.ExecResponse{}
		err, wantErr := codec.Unmarshal(mem.BufferSlice{mem.SliceBuffer(wire)}, got), proto.Unmarshal(wire, want)
		if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, want) {
			t.Fatalf("%x:\n got %v, %v\nwant %v, %v", wire, got, err, want, wantErr)
		}
	})
}

func TestAPlainCommandsResponsesNeedNoLibrary(t *testing.T) {
	for _, want := range []*parcaiv1.ExecResponse{
		{Message: &parcaiv1.ExecResponse_Started{Started: &parcaiv1.Started{StdinWindow: 256 << 10}}},
		{Message: &parcaiv1.ExecResponse_Stdout{Stdout: []byte("out")}},
		{Message: &parcaiv1.ExecResponse_Stderr{Stderr: []byte("err")}},
		{Message: &parcaiv1.ExecResponse_Exit{Exit: &parcaiv1.Exit{}}},
		{Message: &parcaiv1.ExecResponse_Exit{Exit: &parcaiv1.Exit{Code: 130}}},
	} {
		wire, _ := proto.Marshal(want)
		if got := (&parcaiv1.ExecResponse{}); !decodePlain(wire, got) || !proto.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
