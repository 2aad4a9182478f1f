package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const maxFileSize = 8 << 20

// ReadFile reads the configuration or a file that goes with it, up to a limit.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileSize>>20)
	}
	return content, err
}

// file reads the file that a value names. The name is never shown: people paste the secret in its place.
func (v value) file() ([]byte, bool) {
	name, ok := v.text()
	if !ok {
		return nil, false
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(v.reader.path), name)
	}
	content, err := ReadFile(name)
	if pathError, isPath := errors.AsType[*fs.PathError](err); isPath {
		v.fail("cannot read the file: " + pathError.Err.Error() +
			" (a relative name starts from the configuration's directory)")
	} else {
		v.check(err)
	}
	return content, err == nil
}
