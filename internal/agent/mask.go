package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/secrets"
)

// soundsSecret matches the start of a setting that says where a secret is, or counts
// a model's tokens. Its name would get it faked. The group is the name.
var soundsSecret = lazy.Regexp(`\b(env_key|\w+_env_var|env_key_instructions|apiKeyHelper|awsAuthRefresh|awsCredentialExport|` +
	`\w+_credentials_store|(?i:\w*max_?\w*tokens|\w+_token_limit))"?\s*[:=]`)

func isSettings(name string) bool {
	ending := filepath.Ext(name)
	return ending == ".json" || ending == ".jsonc" || ending == ".toml" || secrets.IsSecretFile(filepath.Base(name))
}

// masked fakes the secrets that a settings file defines, and the known ones in any other text.
func (e *entry) masked(source string, content []byte) ([]byte, error) {
	switch {
	case e.place.Mask == nil:
		return content, nil
	case filepath.Base(source) == "keybindings.json": // Its keys are a keyboard's.
	case isSettings(source):
		return e.maskedSettings(source, content)
	}
	if !utf8.Valid(content) {
		return nil, errors.New("only UTF-8 text can be masked")
	}
	quoted, err := e.place.Mask(source+".json", encode(object{"text": string(content)}))
	if err != nil {
		return nil, err
	}
	var masked struct{ Text string }
	err = json.Unmarshal(quoted, &masked)
	return []byte(masked.Text), err
}

// maskedSettings hides the misleading names for the moment. Masking moves no byte,
// and still fakes a known secret under such a name.
func (e *entry) maskedSettings(source string, content []byte) ([]byte, error) {
	names, plain := soundsSecret().FindAllSubmatchIndex(content, -1), slices.Clone(content)
	for _, at := range names {
		copy(plain[at[2]:], bytes.Repeat([]byte("x"), at[3]-at[2]))
	}
	masked, err := e.place.Mask(source, plain)
	if err != nil {
		return nil, err
	}
	for _, at := range names {
		copy(masked[at[2]:], content[at[2]:at[3]])
	}
	return masked, nil
}
