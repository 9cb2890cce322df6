package store

import (
	"encoding/json"
	"fmt"
)

// storedEntry keeps as bytes the texts that a JSON string would change.
type storedEntry struct {
	Entry
	CommandText []byte `json:"command_text,omitempty"`
	Cwd         []byte `json:"cwd,omitempty"`
	Subject     []byte `json:"subject,omitempty"`
	Label       []byte `json:"label,omitempty"`
}

func encode(entry Entry) ([]byte, error) {
	stored := storedEntry{Entry: entry}
	if entry.Command != nil {
		stored.CommandText, stored.Cwd = []byte(entry.Command.Command), []byte(entry.Command.Cwd)
	}
	if entry.Approval != nil {
		stored.Subject = []byte(entry.Approval.Subject)
	}
	if entry.Step != nil {
		stored.Label = []byte(entry.Step.Label)
	}
	return json.Marshal(stored)
}

func decode(id uint64, value []byte) (Entry, error) {
	stored := storedEntry{Entry: Entry{ID: id}}
	if err := json.Unmarshal(value, &stored); err != nil {
		return Entry{}, fmt.Errorf("entry %d of the log is damaged: %w", id, err)
	}
	if stored.Command != nil {
		stored.Command.Command, stored.Command.Cwd = string(stored.CommandText), string(stored.Cwd)
	}
	if stored.Approval != nil {
		stored.Approval.Subject = string(stored.Subject)
	}
	if stored.Step != nil {
		stored.Step.Label = string(stored.Label)
	}
	return stored.Entry, nil
}
