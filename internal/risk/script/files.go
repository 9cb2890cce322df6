package script

import "path"

// Files is what a rule may read: the files as a command would find them. Paths are absolute.
type Files interface {
	Read(path string) (File, bool)
	// List returns the names in a folder, in order.
	List(path string) []string
	// Spend charges for work on what was read, in bytes, and reports false once too much was done.
	Spend(work int) bool
}

// File is a text file in UTF-8, with no byte order mark and no CR before a line's end.
type File struct {
	Text string
	// Cut says that a limit was reached, so Text is only its start.
	Cut bool
}

// Path returns the absolute path that a word names, if that is known.
func (c Call) Path(name Word) (string, bool) {
	switch {
	case name.Unknown != "":
		return "", false
	case path.IsAbs(name.Text):
		return path.Clean(name.Text), true
	}
	return path.Join(c.Dir.Text, name.Text), c.Dir.Unknown == "" && path.IsAbs(c.Dir.Text)
}

// Folder returns the folder that the call works in, which dir replaces unless it is nil.
// It reports false if that is not known, or if its files cannot be read.
func (c Call) Folder(dir *Word) (string, bool) {
	if c.Files == nil || c.Elsewhere {
		return "", false
	}
	if dir == nil {
		return c.Path(Word{})
	}
	return c.Path(*dir)
}

// Read returns a file that the call's program would open.
func (c Call) Read(name Word) (File, bool) {
	full, known := c.Folder(&name)
	if !known {
		return File{}, false
	}
	return c.Files.Read(full)
}

// Getenv returns a variable of the call's environment, which is empty if it is not set.
func (c Call) Getenv(name string) Word {
	if c.Vars == nil {
		return Word{}
	}
	value, _ := c.Vars(name)
	return value
}
