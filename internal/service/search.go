package service

import (
	"context"

	"github.com/offstage-dev/offstage/internal/store"
)

// ListRuns visits a page of the runs that a caller may list, and returns the number of all that match.
func (s *Service) ListRuns(
	ctx context.Context, caller Caller, search store.RunSearch, page store.Page, visit func(*store.Run) error,
) (total int, err error) {
	if search.Owner, err = AuthorizeList(ctx, caller, Runs, search.Namespace); err != nil {
		return 0, err
	}
	user := caller.EndUser()
	search.ThreadName = user.StoredID(search.ThreadName)
	runs, err := s.Store.SearchRuns(search, page)
	if err != nil {
		return 0, err
	}
	return runs.Total, runs.Each(ctx, func(run *store.Run) error { return visit(user.ShowRun(run)) })
}
