package accounts

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/netip"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"byline/internal/catalog"
	"byline/internal/model"
)

const (
	// MinPasswordLength is in characters.
	MinPasswordLength = 10
	maxPasswordBytes  = 72 // bcrypt reads no more
	defaultHashCost   = 11 // about 0.15 s
	maxHashWait       = 10 * time.Second

	failuresByName    = 10
	failuresByAddress = 100 // a newsroom shares one address
)

// nobodysHash matches no password, and takes as long as a real one, so that timing tells no names.
var nobodysHash = []byte("$2a$11$" + strings.Repeat(".", 53))

// NewPassword returns 100 random bits, in a form that people can type.
func NewPassword() string {
	text := strings.ToLower(rand.Text())
	return text[:5] + "-" + text[5:10] + "-" + text[10:15] + "-" + text[15:20]
}

// inTurn runs one hash at a time, so that a flood of sign-ins takes only one core from the collectors.
func (a *Accounts) inTurn(ctx context.Context, hash func() error) error {
	ctx, cancel := context.WithTimeout(ctx, maxHashWait)
	defer cancel()
	select {
	case a.hashing <- struct{}{}:
		defer func() { <-a.hashing }()
		return hash()
	case <-ctx.Done():
		return model.Errorf(model.Busy, "too many people are signing in: try again")
	}
}

func (a *Accounts) hash(ctx context.Context, password string) (hash []byte, err error) {
	if utf8.RuneCountInString(password) < MinPasswordLength || len(password) > maxPasswordBytes {
		return nil, model.Errorf(model.Invalid, "a password has at least %d characters, and at most %d bytes", MinPasswordLength, maxPasswordBytes)
	}
	err = a.inTurn(ctx, func() error {
		hash, err = bcrypt.GenerateFromPassword([]byte(password), a.hashCost)
		return err
	})
	return hash, err
}

// SignIn checks a password, and returns the secret of a new session. The admin token signs the operator in.
func (a *Accounts) SignIn(ctx context.Context, name, password string, from netip.Addr) (string, error) {
	// The token is not throttled, as the API takes it anyway. So nobody can lock the operator out.
	if a.adminToken != "" && subtle.ConstantTimeCompare([]byte(catalog.HashSecret(password)), []byte(catalog.HashSecret(a.adminToken))) == 1 {
		return a.begin(ctx, Operator(), browser)
	}
	user, err := a.verify(ctx, fold(name), password, from)
	if err != nil {
		return "", err
	}
	return a.begin(ctx, user, browser)
}

// ChangePassword replaces a user's own password, ends all of their sessions, and returns the secret of a new one.
func (a *Accounts) ChangePassword(ctx context.Context, user User, current, next string, from netip.Addr) (string, error) {
	if next == "" {
		return "", model.Errorf(model.Invalid, "the new password is missing")
	}
	user, err := a.verify(ctx, user.Name, current, from)
	if err == nil {
		user, err = a.Change(ctx, Operator(), user.Name, Settings{Password: next})
	}
	if err != nil {
		return "", err
	}
	return a.begin(ctx, user, browser)
}

func (a *Accounts) verify(ctx context.Context, name, password string, from netip.Addr) (User, error) {
	if from = from.Unmap(); from.Is6() { // one subscriber has a whole /64
		from = netip.PrefixFrom(from, 64).Masked().Addr()
	}
	// A try is paid for beforehand, or any number could run side by side.
	if !a.byAddress.take(from.String(), a.clock()) || !a.byName.take(name, a.clock()) {
		return User{}, model.Errorf(model.Busy, "too many wrong passwords: wait a minute")
	}
	view, err := a.catalog.Latest(ctx)
	if err != nil {
		return User{}, err
	}
	user, found := users.Get(view, name)
	if !found {
		user.PasswordHash = nobodysHash
	}
	err = a.inTurn(ctx, func() error {
		if bcrypt.CompareHashAndPassword(user.PasswordHash, []byte(password)) != nil || len(password) > maxPasswordBytes {
			return model.Errorf(model.Unauthorized, "the name or the password is wrong")
		}
		a.byAddress.refund(from.String())
		a.byName.refund(name)
		return nil
	})
	return user, err
}
