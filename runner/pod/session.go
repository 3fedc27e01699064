package pod

import (
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/shim"
	"github.com/offstage-dev/offstage/runner"
)

// session is where Run, Release and the shim's requests meet for one attempt.
type session struct {
	attempt *runner.Attempt
	pod     types.NamespacedName
	podUID  types.UID
	// claim is the memory of the report.
	claim *memory.Claim

	// reported is closed when outcome and failure are set.
	reported   chan struct{}
	reportOnce sync.Once
	outcome    runner.Outcome
	failure    error
	// exited is set when the pod's status shows that the tool's container is over.
	exited atomic.Bool

	// closed is closed when the session leaves its table. stored then says if the attempt's end is stored.
	closed chan struct{}
	stored bool

	mu        sync.Mutex
	started   bool
	withdrawn bool

	outputMu sync.Mutex
	nextLine int
}

func newSession(attempt *runner.Attempt, pod *corev1.Pod) *session {
	return &session{
		attempt:  attempt,
		pod:      client.ObjectKeyFromObject(pod),
		podUID:   pod.UID,
		reported: make(chan struct{}),
		closed:   make(chan struct{}),
	}
}

// start reports whether the shim may have the work, and notes that it does.
func (s *session) start() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = s.started || !s.withdrawn
	return !s.withdrawn
}

// withdraw stops the work from being handed out, and output from being passed on.
func (s *session) withdraw() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.withdrawn = true
}

// withdrawUnstarted withdraws the work unless the shim has it, and reports whether it did.
func (s *session) withdrawUnstarted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.withdrawn = s.withdrawn || !s.started
	return !s.started
}

func (s *session) state() (started, withdrawn bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.started, s.withdrawn
}

// publish passes on the lines not yet seen. It reports false if Run has returned.
func (s *session) publish(batch shim.Batch) bool {
	s.outputMu.Lock()
	defer s.outputMu.Unlock()
	for i, line := range batch.Lines {
		if _, withdrawn := s.state(); withdrawn {
			return false
		}
		if batch.First+i >= s.nextLine {
			s.attempt.Output(jsonvalue.Encode(line))
			s.nextLine = batch.First + i + 1
		}
	}
	return true
}

func (s *session) report(outcome runner.Outcome, failure error) {
	s.reportOnce.Do(func() {
		s.outcome, s.failure = outcome, failure
		close(s.reported)
	})
}

func (s *session) hasReport() bool {
	select {
	case <-s.reported:
		return true
	default:
		return false
	}
}

func (s *session) commandEnded() bool { return s.hasReport() || s.exited.Load() }

// sessions holds the attempts from their Run to their Release.
type sessions struct {
	mu   sync.Mutex
	byID map[attemptID]*session
	// byPod finds the session of a warm pod before the cache shows its claim.
	byPod map[types.UID]*session
}

func (t *sessions) ofPod(uid types.UID) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byPod[uid]
}

// open adds a session, in place of any earlier one of its attempt.
func (t *sessions) open(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID, t.byPod = map[attemptID]*session{}, map[types.UID]*session{}
	}
	t.remove(idOf(s.attempt), false)
	t.byID[idOf(s.attempt)], t.byPod[s.podUID] = s, s
}

// abandon leaves a session's shim to the next manager.
func (t *sessions) abandon(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[idOf(s.attempt)] == s {
		t.remove(idOf(s.attempt), false)
	}
}

// release ends the session of an attempt whose end is stored, and returns it if there was one.
func (t *sessions) release(id attemptID) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.remove(id, true)
}

func (t *sessions) remove(id attemptID, stored bool) *session {
	s := t.byID[id]
	if s != nil {
		delete(t.byID, id)
		delete(t.byPod, s.podUID)
		s.stored = stored
		close(s.closed)
	}
	return s
}
