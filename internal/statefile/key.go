package statefile

import (
	"crypto"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"stockman.dev/stockman/internal/pki"
)

// Key returns the private key at path, and its PEM. It makes one if there is none.
func Key(path string) (crypto.Signer, []byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key, text, err := pki.NewKey()
		if err != nil {
			return nil, nil, err
		}
		return key, text, Write(path, text)
	} else if err != nil {
		return nil, nil, err
	}
	key, err := pki.ParseKey(text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, text, nil
}
