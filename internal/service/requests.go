package service

import (
	"context"

	"github.com/offstage-dev/offstage/internal/store"
)

// Requests returns a page of what a run sent to its models. A step other than 0 selects its tries.
func (s *Service) Requests(
	ctx context.Context, caller Caller, ref RunRef, step int, page store.Page,
) (*store.Listing[*store.Request], error) {
	if caller.EndUser() != nil {
		return nil, Errorf(Forbidden, "an end user may not read a run's requests")
	}
	run, err := s.Run(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	if err := caller.Authorize(ctx, Action{"get", Threads, run.Namespace, run.Thread.Name}); err != nil {
		return nil, err
	}
	return s.Store.Requests(run.ID, step, page)
}
