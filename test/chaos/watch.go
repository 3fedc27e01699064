package chaos

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/watch"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/wire"
)

// watch notes the phases of one kind of object until ctx ends. Each new watch begins with the present state.
func (u *clients) watch(ctx context.Context, list kube.ObjectList) {
	for ; ctx.Err() == nil; sleep(ctx, retryDelay) {
		watcher, err := u.cluster.Watch(ctx, list, kube.InNamespace(u.namespace))
		if err != nil {
			continue
		}
		for event := range watcher.ResultChan() {
			switch object := event.Object.(type) {
			case *v1alpha1.AgentRun:
				u.sawPhase("run/"+object.Name, object.Status.Phase, event.Type)
			case *v1alpha1.BackgroundTask:
				u.sawPhase("task/"+object.Name, object.Status.Phase, event.Type)
			}
		}
		watcher.Stop()
	}
}

func (u *clients) sawPhase(object string, phase v1alpha1.Phase, event watch.EventType) {
	var before v1alpha1.Phase
	u.locked(func() { before, u.objects[object] = u.objects[object], phase })
	if before.Final() && phase != before {
		u.find(PhaseChanged, "%s went from %s to %q (%s)", object, before, phase, event)
	}
}

// needsObject reports whether the job's task must have an object, however short it was.
func (j *jobRecord) needsObject() bool {
	return objectDelays[j.agent] == 0 || slices.ContainsFunc(j.taskStream, func(chunk client.Chunk) bool {
		return chunk.Type == wire.ChunkTaskSuspended || chunk.Type == wire.ChunkTaskFailed
	})
}

// unsettled lists what the watches and the stream of tasks have yet to show as finished.
func (j *journal) unsettled() (open []string) {
	j.locked(func() {
		for name, phase := range j.objects {
			if !phase.Final() {
				open = append(open, fmt.Sprintf("%s is %q", name, phase))
			}
		}
		for _, c := range j.conversations {
			if c.done && objectDelays[c.agent] == 0 && j.objects["run/"+c.reviewID()] == "" {
				open = append(open, "run/"+c.reviewID()+" has no status")
			}
		}
		for _, job := range j.jobs {
			if count := len(job.taskStream); count == 0 || endings[job.taskStream[count-1].Type] == "" {
				open = append(open, "job "+job.id+" has not ended on the stream of tasks")
			} else if name := "task/" + taskOf(job.taskStream[0]).TaskID; job.needsObject() && j.objects[name] == "" {
				open = append(open, name+" has no status")
			}
		}
	})
	return open
}
