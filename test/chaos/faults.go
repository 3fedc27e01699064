package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/offstage-dev/offstage/test/stack"
)

// longAbsence outlasts a lease of 8 s by enough for the other replicas to notice.
const longAbsence = 12 * time.Second

// causeFaults spreads the rounds over the tasks, and lets some tasks finish after each.
func (c *campaign) causeFaults(ctx context.Context) error {
	rounds := withUpgrades(planFaults(c.Options))
	for i, faults := range rounds {
		due := max(c.finished.Load()+1, int64((i+1)*c.Tasks/(len(rounds)+1)))
		if err := c.await(ctx, func() bool { return c.finished.Load() >= due }); err != nil {
			return fmt.Errorf("no task finished: %w", err)
		}
		random := seededRandom(c.Seed, "fault", i)
		sleep(ctx, time.Duration(random.IntN(300))*time.Millisecond)
		if err := c.checkReplicasRun(); err != nil {
			return err
		}
		began := time.Now()
		if err := c.causeRound(ctx, faults, random); err != nil {
			return fmt.Errorf("%v: %w", faults, err)
		}
		fmt.Fprintf(c.Progress, "%s after %d tasks: %v (%.1fs)\n",
			began.Format(time.TimeOnly), due, faults, time.Since(began).Seconds())
	}
	return nil
}

func (c *campaign) checkReplicasRun() error {
	for _, r := range c.replicas {
		if !r.Running() {
			return fmt.Errorf("a manager ended by itself: %w\n%s", r.Wait(), r.LogTail())
		}
	}
	return nil
}

// incident is one fault under way.
type incident struct {
	*campaign
	*Fault
	round    round
	downtime time.Duration
	// outages counts the round's faults that strike no replica, such as a crash of the database, and are not over.
	outages *sync.WaitGroup
}

func (c *campaign) causeRound(ctx context.Context, faults round, random *rand.Rand) error {
	if err := c.assignReplicas(ctx, faults, random); err != nil {
		return err
	}
	var outages, all sync.WaitGroup
	incidents := make([]incident, len(faults))
	for i, fault := range faults {
		downtime := time.Duration(random.IntN(2000)) * time.Millisecond
		incidents[i] = incident{campaign: c, Fault: fault, round: faults, downtime: downtime, outages: &outages}
		if fault.replica == nil {
			outages.Add(1)
		}
	}
	errs := make([]error, len(faults))
	for i, fault := range faults {
		all.Go(func() {
			fault.Begin = time.Now()
			errs[i] = incidents[i].cause(ctx)
			fault.End = time.Now()
			if fault.replica == nil {
				outages.Done()
			}
		})
	}
	all.Wait()
	c.journal.addFaults(faults...)
	return errors.Join(errs...)
}

// assignReplicas gives each fault of a replica a different one.
func (c *campaign) assignReplicas(ctx context.Context, faults round, random *rand.Rand) error {
	leader, err := stack.AwaitLeader(ctx, c.managersExcept(nil)...)
	if err != nil {
		return err
	}
	byRole := map[Role][]*replica{}
	for _, i := range random.Perm(len(c.replicas)) {
		role := Follower
		if c.replicas[i].Manager == leader {
			role = Leader
		}
		byRole[role] = append(byRole[role], c.replicas[i])
	}
	for _, fault := range faults {
		if fault.Role != "" {
			fault.replica, byRole[fault.Role] = byRole[fault.Role][0], byRole[fault.Role][1:]
		}
	}
	return nil
}

func (i incident) cause(ctx context.Context) error {
	switch i.Kind {
	case Kill:
		i.replica.Kill()
		return i.restart(ctx)
	case Stop:
		// Without its database a manager cannot stop in good order.
		if err := i.replica.Stop(ctx); err != nil && !i.round.has(RestartDatabase) {
			return err
		}
		return i.restart(ctx)
	case ShortPause:
		i.replica.Pause()
		sleep(ctx, i.downtime)
		i.replica.Wake()
	case ShortPartition:
		i.replica.link.Partition()
		sleep(ctx, i.downtime)
		i.replica.link.Heal()
	case LongPause:
		return i.outlastLease(ctx, i.replica.Pause, i.replica.Wake)
	case LongPartition:
		return i.outlastLease(ctx, i.replica.link.Partition, i.replica.link.Heal)
	case RestartAPI:
		return errors.Join(i.stack.KillAPIServer(), i.stack.StartAPIServer(ctx))
	case RestartDatabase:
		i.postgres.Crash()
		sleep(ctx, i.downtime)
		return i.postgres.Start(ctx)
	case RollingUpgrade:
		return i.upgrade(ctx)
	case DropStreams:
		i.network.dropAll()
	case ProviderOutage:
		i.provider.goDown(ctx, i.downtime)
	}
	return nil
}

// restart waits for the end of any outage, because a manager that starts during one may exit.
func (i incident) restart(ctx context.Context) error {
	i.outages.Wait()
	if err := i.replica.Launch(managerFlags...); err != nil {
		return err
	}
	return errors.Join(i.awaitFailover(ctx, i.managersExcept(nil)), i.replica.WaitReady(ctx))
}

// outlastLease keeps a replica paused or cut off until it has been replaced. Afterwards it must exit.
func (i incident) outlastLease(ctx context.Context, begin, end func()) error {
	begin()
	// No lease runs out while nobody can read it.
	i.outages.Wait()
	until := time.Now().Add(longAbsence + i.downtime)
	err := i.awaitFailover(ctx, i.managersExcept(i.replica))
	sleep(ctx, time.Until(until))
	end()
	if err != nil {
		return err
	}
	if err := i.await(ctx, func() bool { return !i.replica.Running() }); err != nil {
		return fmt.Errorf("the replica did not exit when it came back: %w", err)
	}
	if exit, ok := errors.AsType[*exec.ExitError](i.replica.Wait()); !ok || exit.ExitCode() != 1 {
		return fmt.Errorf("the replica came back, and did not exit with status 1:\n%s", i.replica.LogTail())
	}
	return i.replica.Start(ctx, managerFlags...)
}

func (i incident) awaitFailover(ctx context.Context, candidates []*stack.Manager) error {
	if i.Role != Leader {
		return nil
	}
	_, err := stack.AwaitLeader(ctx, candidates...)
	i.Failover = time.Since(i.Begin)
	return err
}

func (c *campaign) await(ctx context.Context, done func() bool) error {
	condition := func(context.Context) (bool, error) { return done(), nil }
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, c.Patience, true, condition)
}
