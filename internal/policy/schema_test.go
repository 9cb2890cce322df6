package policy

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tailscale/hujson"

	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/starter"
)

func readSchema(t *testing.T) (schema *jsonschema.Schema, validate func(text string) error) {
	must(t, json.Unmarshal([]byte(starter.Schema), &schema))
	resolved, err := schema.Resolve(nil)
	must(t, err)
	return schema, func(text string) error {
		plain, err := hujson.Standardize([]byte(text))
		must(t, err)
		var value any
		must(t, json.Unmarshal(plain, &value))
		return resolved.Validate(value)
	}
}

func TestTheSchemaHasTheKeysThatAreRead(t *testing.T) {
	schema, _ := readSchema(t)
	described := map[string]*jsonschema.Schema{}
	for name, key := range schema.Properties {
		described[name] = key
		for inner, key := range key.Properties {
			described[name+"."+inner] = key
		}
	}
	delete(described, "$schema")
	if got, want := slices.Sorted(maps.Keys(described)), slices.Sorted(maps.Keys(keys)); !slices.Equal(got, want) {
		t.Fatalf("%s has\n%v, and the files have\n%v", starter.SchemaFile, got, want)
	}
	for name, key := range described {
		if keys[name].userOnly != strings.HasSuffix(key.Description, "Not in a project's file.") {
			t.Errorf("%s: the description is wrong about a project's file", name)
		}
		for _, choice := range key.Enum {
			text, _ := json.Marshal(map[string]any{name: choice})
			_, err := Load(sources(t, "", string(text), ""))
			must(t, err)
		}
	}
	for _, backend := range backendname.Choices {
		if !slices.Contains(described["backend"].Enum, any(backend)) {
			t.Errorf("the schema lacks the backend %s", backend)
		}
	}
}

func TestTheSchemaAgreesWithTheManualAndTheReader(t *testing.T) {
	_, validate := readSchema(t)
	manual, err := os.ReadFile("../../docs/configuration.md")
	must(t, err)
	examples := regexp.MustCompile("(?s)```jsonc\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	if len(examples) == 0 {
		t.Error("the manual has no example")
	}
	for _, example := range examples {
		if err := validate(example[1]); err != nil {
			t.Errorf("%s: %v", example[1], err)
		}
	}
	for _, text := range []string{`{"denny": []}`, `{"deny": "a"}`, `{"network": {"ask": 1}}`, `{"commands": [{"action": "ask"}]}`, `{"on_exit": "keep"}`} {
		if _, err := Load(sources(t, "", text, "")); err == nil || validate(text) == nil {
			t.Errorf("%s: the reader says %v, and the schema %v", text, err, validate(text))
		}
	}
}

func TestTheTemplateSetsNothingButItsAllowlist(t *testing.T) {
	_, validate := readSchema(t)
	s := sources(t, "", `{"secrets": false}`, "")
	with := func(text string) Policy {
		must(t, validate(text))
		must(t, os.WriteFile(s.Project+"/"+ProjectFile, []byte(text), 0o600))
		p, err := resolve(s, Flags{}, false)
		must(t, err)
		return p
	}
	if got, want := with(starter.Template(`file:///a"b`, nil)), with("{}"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	entries, leftOut := starter.AllowlistFor([]hostrule.Rule{
		{Host: "b.test", Port: 443}, {Host: "b.test", Port: 80}, {Host: "a.test", Port: 22},
		{Host: "com", Port: 443}, {Host: "localhost", Port: 5432}, {Host: "*.c.test", Port: 443},
	})
	if !slices.Equal(entries, []string{"a.test:22", "b.test"}) || len(leftOut) != 3 {
		t.Errorf("got %q, without %q", entries, leftOut)
	}
	if p := with(starter.Template("", entries)); len(p.Allowlists) != 1 || len(p.Allowlists[0].Rules) != 2 || !p.AskHosts || p.AwaitsTrust {
		t.Errorf("got %+v", p)
	}
}
