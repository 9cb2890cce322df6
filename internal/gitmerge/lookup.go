package gitmerge

import "github.com/parcai/parcai/internal/gitfile"

// Entry returns the id and mode of a commit's file. The mode is 0 if it has none there.
func (m *Merge) Entry(gitDir string, commit gitfile.ObjectID, path string) (gitfile.Entry, error) {
	r, err := m.repoOf(gitDir)
	if err != nil {
		return gitfile.Entry{}, err
	}
	found, err := r.graph.entry(commit, path)
	if err != nil || found.ID == "" || found.IsTree {
		return gitfile.Entry{}, err
	}
	return gitfile.Entry{Path: path, ID: found.ID, Mode: found.Mode}, nil
}

// Blob returns the content of a file of a checkout's repository.
func (m *Merge) Blob(gitDir string, id gitfile.ObjectID) ([]byte, error) {
	r, err := m.repoOf(gitDir)
	if err != nil {
		return nil, err
	}
	return r.graph.objects.Blob(id)
}
