package service

import (
	"context"

	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	// pageCost is what a page of the log is expected to take once it is decoded.
	pageCost = 512 << 10
	// eventCost is what an event takes, besides its texts and values.
	eventCost = 384
	// freeCost is what a reader may hold without a claim, so that one who keeps up never waits for others.
	freeCost = 8 << 10
)

// readPage reads a page of the log within the claim of ctx. Its reader queues for memory again for each page.
func readPage(
	ctx context.Context, read func() ([]store.Segment, bool, error),
) (segments []store.Segment, more bool, err error) {
	claim := memory.ClaimOf(ctx)
	claim.Release()
	if err := claim.Resize(ctx, pageCost); err != nil {
		return nil, false, err
	}
	if segments, more, err = read(); err != nil {
		return nil, false, err
	}
	return segments, more, claim.Resize(ctx, costOf(segments))
}

func costOf(segments []store.Segment) (cost int) {
	for _, segment := range segments {
		for i := range segment.Events {
			e := &segment.Events[i]
			cost += eventCost + len(e.Text) + len(e.Value.JSON)
			if e.Call != nil {
				cost += eventCost + len(e.Call.Args.JSON)
			}
		}
	}
	if cost <= freeCost {
		return 0
	}
	// As much again is on its way out.
	return cost + min(cost, 32<<10)
}
