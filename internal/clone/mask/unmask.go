package mask

import (
	"bytes"
	"errors"
	"slices"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// Unmask returns the clone's version of a file with its real values back, and whether that differs from it.
func (m *Filter) Unmask(own nofollow.Version) (restored []byte, differs bool, err error) {
	if own.Stamp.Type != nofollow.File || !m.Covers(own.Name) || own.Stamp.Size > secrets.MaxFileSize && !m.Guards(own.Name) {
		return nil, false, nil
	}
	content, err := own.Bytes(secrets.MaxFileSize)
	if err == nil {
		restored, err = m.UnmaskText(own.Name, content)
	}
	return restored, !bytes.Equal(restored, content), err
}

// UnmaskText is Unmask for content that is in no file.
func (m *Filter) UnmaskText(name string, content []byte) ([]byte, error) {
	switch {
	case !m.Covers(name):
		return content, nil
	case m.IsBlank(name), m.Alters(name) && secrets.IsBuffer(name):
		return nil, errors.New("the host's version could not be masked, so commands saw it blank")
	case m.isExcludeFile(name):
		return addedLines().ReplaceAll(content, nil), nil
	}
	restored, err := m.Vault.UnmaskFile(m.inProject(name), content)
	if err != nil && m.mode == Off && !m.HoldsFake(content) {
		return content, nil
	}
	return restored, err
}

// Loses reports content, with its real values back, that lacks a secret of the host's version.
func (m *Filter) Loses(name string, restored []byte) bool {
	return m.Guards(name) && m.Vault.Loses(m.inProject(name), restored)
}

// RemovesSecrets reports a change that takes a real value out of a secret file of the
// host's. What a command has moved or stashed of it holds only fakes.
func (m *Filter) RemovesSecrets(own nofollow.Version, host nofollow.Stamp) bool {
	if !host.HasContent() || !m.Guards(own.Name) || m.isExcludeFile(own.Name) {
		return false
	}
	if own.Stamp.Type != nofollow.File || host.Type != nofollow.File {
		return m.files[own.Name] == nil || m.Alters(own.Name)
	}
	// A file that cannot be unmasked is not applied at all.
	restored, _, err := m.Unmask(own)
	return err == nil && m.Loses(own.Name, restored)
}

// Spreads reports a command's version of a file that would bring a real value to where the host's git could
// commit it. A file that was as open to that, and is gone from the view, has only moved.
func (m *Filter) Spreads(view *nofollow.Dir, name string, content []byte) bool {
	if isInGit(m.inProject(name)) || !m.Vault.Gains(name, content, nil) || m.isIgnored(name, m.host, view) {
		return false
	}
	moved := slices.DeleteFunc(m.Guarded(), func(other string) bool {
		return view.Version(other).Stamp.Exists() || isInGit(other) || m.isIgnored(other, m.host)
	})
	return m.Vault.Gains(name, content, moved)
}

// MaskKept masks a version that was kept with its real values. They are learned under a name of their
// own, beside those of the host's present file. The result is kept, or a scratch file that the caller removes.
func (m *Filter) MaskKept(name string, kept nofollow.Version) (nofollow.Version, error) {
	original, err := kept.Bytes(secrets.MaxFileSize)
	var content []byte
	if err == nil {
		content, err = m.fake(name, "(undone)/"+name, original)
	}
	switch {
	case err != nil && (m.Guards(name) || kept.Stamp.Size <= secrets.MaxFileSize):
		return kept, problem.New("cannot mask the kept version of %s: %w", name, err)
	case bytes.Equal(content, original):
		return kept, nil
	}
	kept.Stamp.Size = int64(len(content))
	return m.scratch.Store(content, kept.Stamp)
}

// Reshow returns content that a command wrote while other values were faked, as it would be had
// the command run now. It reveals no value that is faked now, and fakes none that only this content has.
func (m *Filter) Reshow(name string, content []byte) []byte {
	restored, err := m.UnmaskText(name, content)
	switch {
	case err != nil:
		return content
	case m.mode == Off:
		return restored
	case m.isExcludeFile(name):
		return append([]byte(m.ignored[name]), restored...)
	}
	const distinctive = 8
	for _, secret := range m.Vault.Kept() {
		if len(secret.Fake) >= distinctive {
			content = bytes.ReplaceAll(content, []byte(secret.Fake), []byte(secret.Real))
		}
	}
	// Whole lines first, since Conceal passes over short values.
	content = m.withShownLines(name, content)
	concealed := m.Vault.Conceal(content)
	if back, err := m.UnmaskText(name, concealed); err == nil && bytes.Equal(back, restored) {
		return concealed
	}
	return content
}

// withShownLines replaces the lines that are the host's with what commands see of them.
func (m *Filter) withShownLines(name string, content []byte) (result []byte) {
	if !m.Alters(name) {
		return content
	}
	host, errHost := m.files[name].host.Bytes(secrets.MaxFileSize)
	shown, err := m.files[name].shown.Bytes(secrets.MaxFileSize)
	if errors.Join(errHost, err) != nil || len(host) != len(shown) {
		return content
	}
	faked := map[string][]byte{}
	for line := range bytes.Lines(host) {
		text := bytes.TrimRight(line, "\r\n")
		faked[string(text)], shown = shown[:len(text)], shown[len(line):]
	}
	for line := range bytes.Lines(content) {
		at := len(result)
		result = append(result, line...)
		copy(result[at:], faked[string(bytes.TrimRight(line, "\r\n"))])
	}
	return result
}
