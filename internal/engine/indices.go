package engine

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"byline/internal/layout"
	"byline/internal/model"
)

// Definition is the body of a request that creates an index.
type Definition struct {
	Settings Object `json:"settings"`
	Mappings Object `json:"mappings"`
	Aliases  Object `json:"aliases,omitempty"`
}

// Template defines new indices.
type Template func(layout.Index, Info) (Definition, error)

// Indices are one installation's indices in a cluster.
type Indices struct {
	*Client
	Prefix   string
	template Template

	tokens   sync.Map // layout.Index -> string
	creating singleflight.Group
}

// NewIndices returns the indices whose names begin with prefix.
func NewIndices(client *Client, prefix string, template Template) *Indices {
	return &Indices{Client: client, Prefix: prefix, template: template}
}

// Ensure creates an index unless it exists, and returns the token of its alias.
func (x *Indices) Ensure(ctx context.Context, index layout.Index) (string, error) {
	if token, known := x.tokens.Load(index); known {
		return token.(string), nil
	}
	token, err, _ := x.creating.Do(index.Name(x.Prefix), func() (any, error) {
		token, err := x.create(ctx, index)
		if err == nil {
			x.tokens.Store(index, token)
		}
		return token, err
	})
	return token.(string), err
}

func (x *Indices) create(ctx context.Context, index layout.Index) (string, error) {
	info, err := x.Info(ctx)
	if err != nil {
		return "", err
	}
	definition, err := x.template(index, info)
	if err != nil {
		return "", err
	}
	name, token := index.Name(x.Prefix), model.NewID()
	aliases := Object{index.Alias(x.Prefix, token): Object{}}
	maps.Copy(aliases, definition.Aliases)
	definition.Aliases = aliases
	err = x.Do(ctx, http.MethodPut, "/"+name, definition, nil)
	if !Refused(err, "resource_already_exists_exception") {
		return token, err
	}
	tokens, err := x.list(ctx, name)
	if err == nil && tokens[index] == "" {
		err = fmt.Errorf("the index %s exists without Byline's alias: delete it, and it will be rebuilt", name)
	}
	return tokens[index], err
}

// Forget makes Ensure look again, after a write found the index gone.
func (x *Indices) Forget(index layout.Index) { x.tokens.Delete(index) }

// Tokens lists the indices that exist, each with its token.
func (x *Indices) Tokens(ctx context.Context) (map[layout.Index]string, error) {
	tokens, err := x.list(ctx, x.Prefix+"v*")
	if err == nil {
		x.tokens.Range(func(index, token any) bool {
			if tokens[index.(layout.Index)] != token {
				x.tokens.Delete(index)
			}
			return true
		})
	}
	return tokens, err
}

func (x *Indices) list(ctx context.Context, pattern string) (map[layout.Index]string, error) {
	var reply map[string]struct{ Aliases map[string]struct{} }
	if err := x.Do(ctx, http.MethodGet, "/"+pattern+"/_alias", nil, &reply); err != nil {
		return nil, err
	}
	tokens := map[layout.Index]string{}
	for name, entry := range reply {
		index, ours := layout.ParseIndex(x.Prefix, name)
		for alias := range entry.Aliases {
			if token, found := strings.CutPrefix(alias, index.Alias(x.Prefix, "")); ours && found {
				tokens[index] = token
			}
		}
	}
	return tokens, nil
}

// Delete deletes an index by its exact name.
func (x *Indices) Delete(ctx context.Context, index layout.Index) error {
	x.Forget(index)
	return x.Do(ctx, http.MethodDelete, "/"+index.Name(x.Prefix)+"?ignore_unavailable=true", nil, nil)
}
