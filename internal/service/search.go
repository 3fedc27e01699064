package service

import (
	"context"

	"github.com/offstage-dev/offstage/internal/store"
)

// SearchRuns returns a page of the runs that a caller may list.
func (s *Service) SearchRuns(
	ctx context.Context, caller Caller, search store.RunSearch, page store.Page,
) (*store.Listing[*store.Run], error) {
	if err := caller.Authorize(ctx, Action{"list", Runs, search.Namespace, ""}); err != nil {
		return nil, err
	}
	return s.Store.SearchRuns(search, page)
}
