package parcaiv1

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// promises lists all that a client can rely on, on the wire and in generated code, a line each.
func promises(file protoreflect.FileDescriptor) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, service := range all(file.Services()) {
		for _, method := range all(service.Methods()) {
			stream := map[bool]string{true: "stream "}
			add("rpc %s(%s%s) %s%s", method.FullName(), stream[method.IsStreamingClient()], method.Input().Name(), stream[method.IsStreamingServer()], method.Output().Name())
		}
	}
	enums := all(file.Enums())
	for messages := all(file.Messages()); len(messages) > 0; messages = append(messages[1:], all(messages[0].Messages())...) {
		enums = append(enums, all(messages[0].Enums())...)
		add("message %s", messages[0].FullName())
		for _, field := range all(messages[0].Fields()) {
			add("field %s = %d %s", field.FullName(), field.Number(), shapeOf(field))
		}
	}
	for _, enum := range enums {
		for _, value := range all(enum.Values()) {
			add("value %s.%s = %d", enum.FullName(), value.Name(), value.Number())
		}
	}
	return lines
}

func shapeOf(field protoreflect.FieldDescriptor) string {
	kind := field.Kind().String()
	if field.Message() != nil {
		kind = string(field.Message().Name())
	} else if field.Enum() != nil {
		kind = string(field.Enum().Name())
	}
	switch {
	case field.Cardinality() == protoreflect.Repeated:
		return "repeated " + kind
	case field.HasOptionalKeyword():
		return "optional " + kind
	case field.ContainingOneof() != nil:
		return kind + " in " + string(field.ContainingOneof().Name())
	}
	return kind
}

func all[T any](list interface {
	Len() int
	Get(int) T
}) (elements []T) {
	for i := range list.Len() {
		elements = append(elements, list.Get(i))
	}
	return elements
}

func TestTheAPIOnlyGrows(t *testing.T) {
	text, err := os.ReadFile("promised.txt")
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	current := promises((&Target{}).ProtoReflect().Descriptor().ParentFile())
	for _, line := range promised {
		if !strings.HasPrefix(line, "#") && !slices.Contains(current, line) {
			t.Errorf("this breaks released clients, which rely on: %s", line)
		}
	}
	if added := slices.DeleteFunc(current, func(line string) bool { return slices.Contains(promised, line) }); len(added) > 0 {
		t.Errorf("add these lines to promised.txt, once they are meant for good:\n%s", strings.Join(added, "\n"))
	}
}
