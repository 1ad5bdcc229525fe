// Package vault wraps events for the log, the archive and backups: versioned, compressed,
// checksummed and, when a master key is set, encrypted under the customer's own key.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/zstd"

	"byline/internal/model"
	"byline/internal/wire"
)

const (
	formatVersion = 1

	flagCompressed = 1 << 0
	flagEncrypted  = 1 << 1

	headerBytes   = 2
	checksumBytes = 4
	// Below this, zstd's set-up costs more than it saves.
	minCompressedBytes = 1024
	// A short master key could be guessed from a stolen backup.
	minMasterKeyChars = 32
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Vault hands out each customer's Box.
type Vault struct {
	master  cipher.AEAD // nil without a master key
	encoder *zstd.Encoder
	decoder *zstd.Decoder
	boxes   sync.Map // wrapped key -> Box
}

// New returns a vault. With an empty master key it does not encrypt.
func New(masterKey string) (*Vault, error) {
	encoder, encoderErr := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
	decoder, decoderErr := zstd.NewReader(nil)
	vault := &Vault{encoder: encoder, decoder: decoder}
	if err := errors.Join(encoderErr, decoderErr); err != nil || masterKey == "" {
		return vault, err
	}
	if len(masterKey) < minMasterKeyChars {
		return nil, model.Errorf(model.Invalid, "the master key needs at least %d characters: make one with `openssl rand -hex 32`", minMasterKeyChars)
	}
	key := sha256.Sum256([]byte(masterKey))
	var err error
	vault.master, err = newCipher(key[:])
	return vault, err
}

func newCipher(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// NewKey returns a customer key wrapped by the master key, or nil if there is none.
func (v *Vault) NewKey() []byte {
	if v.master == nil {
		return nil
	}
	key := make([]byte, 32)
	_, _ = rand.Read(key) // never fails
	return v.master.Seal(nil, nil, key, nil)
}

// Box seals and opens one customer's data.
type Box struct {
	vault  *Vault
	cipher cipher.AEAD
}

// Box returns a customer's box.
func (v *Vault) Box(customer model.Customer) (Box, error) {
	if customer.WrappedKey == nil {
		return Box{vault: v}, nil
	}
	if box, ok := v.boxes.Load(string(customer.WrappedKey)); ok {
		return box.(Box), nil
	}
	if v.master == nil {
		return Box{}, fmt.Errorf("the events of customer %q are encrypted: set BYLINE_MASTER_KEY", customer.Name)
	}
	key, err := v.master.Open(nil, nil, customer.WrappedKey, nil)
	if err != nil {
		return Box{}, fmt.Errorf("BYLINE_MASTER_KEY is not the key that encrypted the events of customer %q", customer.Name)
	}
	box := Box{vault: v}
	if box.cipher, err = newCipher(key); err == nil {
		v.boxes.Store(string(customer.WrappedKey), box)
	}
	return box, err
}

// Seal wraps plain bytes.
func (b Box) Seal(plain []byte) []byte {
	var flags byte
	if len(plain) >= minCompressedBytes {
		flags, plain = flagCompressed, b.vault.encoder.EncodeAll(plain, make([]byte, 0, len(plain)/2))
	}
	if b.cipher != nil {
		flags, plain = flags|flagEncrypted, b.cipher.Seal(nil, nil, plain, nil)
	}
	sealed := append(append(make([]byte, 0, headerBytes+len(plain)+checksumBytes), formatVersion, flags), plain...)
	return binary.LittleEndian.AppendUint32(sealed, crc32.Checksum(sealed, castagnoli))
}

// Check returns an error unless sealed is whole and of a format that this binary reads. It needs no key.
func Check(sealed []byte) error {
	end := len(sealed) - checksumBytes
	if end < headerBytes || binary.LittleEndian.Uint32(sealed[end:]) != crc32.Checksum(sealed[:end], castagnoli) {
		return fmt.Errorf("%w: its checksum does not match", wire.ErrDamaged)
	}
	if sealed[0] > formatVersion {
		return fmt.Errorf("it has format %d, from a newer Byline: upgrade this one", sealed[0])
	}
	return nil
}

// Open unwraps what Seal returned.
func (b Box) Open(sealed []byte) (plain []byte, err error) {
	if err := Check(sealed); err != nil {
		return nil, err
	}
	flags, plain := sealed[1], sealed[headerBytes:len(sealed)-checksumBytes]
	if flags&flagEncrypted != 0 {
		if b.cipher == nil {
			return nil, errors.New("it is encrypted, and the customer has no key")
		}
		if plain, err = b.cipher.Open(nil, nil, plain, nil); err != nil {
			return nil, fmt.Errorf("it was encrypted under another key: %w", err)
		}
	}
	if flags&flagCompressed != 0 {
		return b.vault.decoder.DecodeAll(plain, nil)
	}
	return plain, nil
}
