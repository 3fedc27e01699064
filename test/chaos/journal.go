package chaos

import (
	"fmt"
	"sync"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/wire"
)

// journal is all that the checker knows: what was planned, which faults were caused, and what the
// model, the tools and the clients saw. Nothing in it comes from the database or a manager's log.
type journal struct {
	mutex sync.Mutex

	jobs          map[string]*jobRecord
	conversations map[string]*conversationRecord
	faults        []*Fault
	// objects holds the latest phase of each run and task on a watch, by resource and name.
	objects map[string]v1alpha1.Phase
	// findings are those that needed no more than one observer.
	findings []Finding

	modelErrors, toolErrors, cutConns int
}

type jobRecord struct {
	*job
	// asked is when the model first made the call, and told when it first saw an outcome.
	asked, told time.Time
	attempts    []*attempt
	cancelSent  time.Time
	// taskStream holds its chunks on the stream of all tasks.
	taskStream []client.Chunk
	// record is its task as the gateway gave it after the run.
	record wire.Task
}

// attempt is one request to a tool.
type attempt struct {
	start, end time.Time
	// replica sent it. It is nil if that is not known.
	replica    *replica
	number     int
	key        string
	resumed    bool
	resumeData string
	// token is in the reply, and nowhere else.
	token  string
	failed bool
	// polled and stopped are of an attempt that started a job or an MCP task.
	polled, stopped bool
}

type conversationRecord struct {
	*conversation
	// live is the run's stream as it was read through every break, and replay as it was read again after its end.
	live, replay []client.Chunk
	// history is the thread as the model was shown it in the review.
	history []scripted.Message
	done    bool
}

// locked runs a function that changes or reads the journal.
func (j *journal) locked(access func()) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	access()
}

func (j *journal) open(c *conversation) *conversationRecord {
	record := &conversationRecord{conversation: c}
	j.locked(func() {
		j.conversations[c.id] = record
		for _, planned := range c.jobs {
			j.jobs[planned.id] = &jobRecord{job: planned}
		}
	})
	return record
}

// job returns nil for an id that was never planned.
func (j *journal) job(id string) (record *jobRecord) {
	j.locked(func() { record = j.jobs[id] })
	return record
}

func (j *journal) addFaults(faults ...*Fault) {
	j.locked(func() { j.faults = append(j.faults, faults...) })
}

func (j *journal) find(kind Kind, format string, args ...any) {
	j.locked(func() { j.findings = append(j.findings, Finding{kind, fmt.Sprintf(format, args...)}) })
}
