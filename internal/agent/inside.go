package agent

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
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
	at, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		text, isLink := files.Link(next)
		switch {
		case !isLink:
			at = next
			continue
		case links == maxLinks:
			return nil, syscall.ELOOP
		case filepath.IsAbs(text):
			at = "/"
		}
		links++
		rest = append(strings.Split(text, "/"), rest...)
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
