package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// object is a JSON object.
type object = map[string]any

// decode reads an object as people save one: with comments, a BOM, or still empty.
func decode(content []byte) (object, error) {
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	if len(bytes.TrimSpace(content)) == 0 {
		return object{}, nil
	}
	// The parser recurses, and a command may have written the file.
	if bytes.Count(content, []byte("["))+bytes.Count(content, []byte("{")) > 200_000 {
		return nil, errTooLarge
	}
	content, err := hujson.Standardize(append(slices.Clone(content), '\n'))
	if err != nil {
		return nil, errors.New("it is not valid JSON") // the parser's words may quote a secret
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	var o object
	if decoder.Decode(&o) != nil || o == nil {
		return nil, errors.New("it is not a JSON object")
	}
	return o, nil
}

// encode is compact, and sorts keys.
func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // all values come from decode, or are literals
	return bytes.TrimSpace(out.Bytes())
}

// get returns a field, whose name has a dot between an object and its member.
func get(o object, field string) any {
	name, rest, nested := strings.Cut(field, ".")
	if !nested {
		return o[name]
	}
	inner, _ := o[name].(object)
	return get(inner, rest)
}

func set(o object, field string, value any) {
	name, rest, nested := strings.Cut(field, ".")
	if !nested {
		o[name] = value
		return
	}
	set(objectIn(o, name), rest, value)
}

// objectIn returns a member, which it first makes an object.
func objectIn(o object, name string) object {
	inner, ok := o[name].(object)
	if !ok {
		inner = object{}
		o[name] = inner
	}
	return inner
}

// fieldsIn spells out the fields that begin with "*.". A name with a dot, such as a URL, is none of them.
func fieldsIn(o object, fields string) (all []string) {
	for field := range strings.FieldsSeq(fields) {
		member, ofEach := strings.CutPrefix(field, "*.")
		if !ofEach {
			all = append(all, field)
			continue
		}
		for name := range o {
			if !strings.Contains(name, ".") {
				all = append(all, name+"."+member)
			}
		}
	}
	return all
}

func pick(from object, fields string, keep func(any) bool) object {
	picked := object{}
	for _, field := range fieldsIn(from, fields) {
		if value := get(from, field); value != nil && keep(value) {
			set(picked, field, value)
		}
	}
	return picked
}

// merge lays one object over another. Lists are joined, as an agent joins its layers'.
func merge(under, over object) {
	for name, value := range over {
		switch value := value.(type) {
		case object:
			if inner, ok := under[name].(object); ok {
				merge(inner, value)
				continue
			}
		case []any:
			if list, ok := under[name].([]any); ok {
				under[name] = append(list, value...)
				continue
			}
		}
		under[name] = value
	}
}
