package agent

import (
	"errors"
	"io/fs"

	"github.com/parcai/parcai/internal/sys/hostpath"
)

// Files are the files as a command sees them, staged changes included. No method follows a link.
type Files interface {
	Type(name string) (mode fs.FileMode, exists bool)
	Link(name string) (text string, ok bool)
	Read(name string, limit int) (content []byte, ok bool)
}

// readInside reads a file as the agent will, through any links.
func readInside(files Files, name string) ([]byte, error) {
	if files == nil {
		return nil, fs.ErrNotExist
	}
	at, err := hostpath.Follow(name, func(name string) (string, error) {
		text, _ := files.Link(name)
		return text, nil
	})
	if err != nil {
		return nil, err
	}
	if _, exists := files.Type(at); !exists {
		return nil, fs.ErrNotExist
	}
	content, ok := files.Read(at, maxFile+1)
	switch {
	case !ok:
		return nil, errors.New("it cannot be read as a file")
	case len(content) > maxFile:
		return nil, errTooLarge
	}
	return content, nil
}
