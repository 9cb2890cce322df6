// Package statefile stores a value in a file, whole or not at all.
//
// The encoding is gob, because paths need not be UTF-8. Gob matches fields by
// name: a stored type may gain fields, but none may be renamed or change type.
package statefile

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/parcai/parcai/internal/problem"
)

// Format is the version that every file begins with.
const Format = 2

// ErrNewer says that a later version of parcai wrote the file.
var ErrNewer = errors.New("was written by a newer parcai")

const unfinished = ".new"

// IsUnfinished reports the name of a file that a crash in Write has left.
func IsUnfinished(name string) bool { return strings.HasSuffix(name, unfinished) }

// Write replaces the file. It does not wait for the disk.
func Write(path string, value any) error {
	return write(path, value, func(*os.File) error { return nil })
}

// WriteDurably is Write for a file that a power cut must not leave empty.
func WriteDurably(path string, value any) error { return write(path, value, (*os.File).Sync) }

func write(path string, value any, sync func(*os.File) error) error {
	file, err := os.OpenFile(path+unfinished, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	encoder := gob.NewEncoder(buffer)
	if err := errors.Join(encoder.Encode(Format), encoder.Encode(value), buffer.Flush(), sync(file), file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	return os.Rename(file.Name(), path)
}

// Read fills in the value that pointer points to.
func Read(path string, pointer any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := gob.NewDecoder(file)
	var format int
	if err = decoder.Decode(&format); err == nil && format > Format {
		return problem.New("%s %w", path, ErrNewer).Hint("upgrade parcai")
	}
	if err == nil {
		err = decoder.Decode(pointer)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}
