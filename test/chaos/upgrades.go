package chaos

import (
	"context"
	"slices"
	"time"

	"github.com/offstage-dev/offstage/test/stack"
)

// RollingUpgrade stops and starts each replica in turn, with the default drain. It may cost no attempt.
const RollingUpgrade FaultKind = "rolling upgrade"

// roundsPerUpgrade is how many rounds of other faults come before each upgrade.
const roundsPerUpgrade = 10

// withUpgrades adds upgrades to a plan, at least one, each in a round of its own.
func withUpgrades(rounds []round) (all []round) {
	for some := range slices.Chunk(rounds, roundsPerUpgrade) {
		all = append(append(all, some...), round{{Kind: RollingUpgrade}})
	}
	return all
}

// upgrade rolls the replicas twice. The first time only gives them the default drain, in place of the campaign's
// short one, and so counts as a SIGTERM to each.
func (i incident) upgrade(ctx context.Context) error {
	for _, r := range i.replicas {
		stop := &Fault{Kind: Stop, Begin: time.Now(), replica: r}
		err := i.replace(ctx, r, append(slices.Clip(managerFlags), "--drain-timeout=10m"))
		stop.End = time.Now()
		i.journal.addFaults(stop)
		if err != nil {
			return err
		}
	}
	for _, r := range i.replicas {
		// A replica that has only just started has nothing to drain.
		due := i.finished.Load() + users
		if err := i.await(ctx, func() bool { return i.finished.Load() >= due }); err != nil {
			return err
		}
		if err := i.replace(ctx, r, managerFlags); err != nil {
			return err
		}
	}
	return nil
}

func (i incident) replace(ctx context.Context, r *replica, flags []string) error {
	ctx, cancel := context.WithTimeout(ctx, i.Patience)
	defer cancel()
	if err := r.Stop(ctx); err != nil {
		return err
	}
	if err := r.Start(ctx, flags...); err != nil {
		return err
	}
	_, err := stack.AwaitLeader(ctx, i.managersExcept(nil)...)
	return err
}
