package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/offstage-dev/offstage/internal/store"
)

// Series is the common start of the ids of runs whose requests look alike. It lets any replica find the run of an
// earlier request, for a protocol in which clients do not name their runs.
type Series string

// SeriesOf returns the series of a caller's requests that have some traits. The prefix is for people.
func SeriesOf(prefix string, caller Caller, traits ...string) Series {
	hash := sha256.New()
	for _, trait := range append([]string{caller.Name()}, traits...) {
		_, _ = io.WriteString(hash, strconv.Itoa(len(trait))+":")
		_, _ = io.WriteString(hash, trait)
	}
	return Series(prefix + "-" + hex.EncodeToString(hash.Sum(nil)[:12]))
}

// NewID returns the id for a further run of the series.
func (s Series) NewID() string { return string(s) + strings.ToLower(rand.Text()[:12]) }

// LatestOf returns the id of the newest run of a series, or nothing if it has none. It is no proof of any right.
func (s *Service) LatestOf(_ context.Context, caller Caller, namespace string, series Series) (string, error) {
	user := caller.EndUser()
	id, err := s.Store.LatestRunID(namespace, user.StoredID(string(series)))
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return user.OwnID(id), err
}
