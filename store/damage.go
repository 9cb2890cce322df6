package store

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrDamaged says that the file is no whole database.
var ErrDamaged = errors.New("it is damaged")

// unharmed turns the panic or the fault with which bbolt meets a damaged page into an error.
func unharmed(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return work()
}

// openWhole reads every page that is in use, so that damage shows now and not in some later write.
func openWhole(path string, patience time.Duration) (db *bbolt.DB, err error) {
	var file *os.File
	options := &bbolt.Options{Timeout: max(patience, 1), OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(name, flag, mode)
		return file, err
	}}
	err = unharmed(func() (err error) {
		if db, err = bbolt.Open(path, 0o600, options); err != nil {
			return err
		}
		return db.View(func(tx *bbolt.Tx) error {
			return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
				return bucket.ForEach(func(_, _ []byte) error { return nil })
			})
		})
	})
	switch {
	case err == nil:
		return db, nil
	case db != nil:
		_ = db.Close()
	case file != nil:
		// After a panic bbolt still has it open, and locked.
		unlock(file)
		_ = file.Close()
	}
	if errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) || strings.Contains(err.Error(), "file size too small") {
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil, err
}
