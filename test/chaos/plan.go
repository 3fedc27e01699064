package chaos

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"
)

// The limits that the manager is given.
const (
	globalLimit = 24
	agentLimit  = 16
	fetchLimit  = 6
)

// The work of north has its objects from the start, that of west gets them in its midst, and that of south only if it
// suspends, fails or is held up by a fault.
var (
	agents       = []string{"north", "west", "south"}
	objectDelays = map[string]time.Duration{"north": 0, "west": 250 * time.Millisecond, "south": 30 * time.Second}
	// agentDeck gives half of the conversations to agents with a delay.
	agentDeck = []string{"north", "north", "west", "south"}
)

// The tools, as the model knows them. Only fetch is idempotent, and only it has retries.
const (
	charge = "charge"
	fetch  = "fetch"
	refund = "refund" // It needs approval.
	worker = "agent-worker"
)

// job is one background call that the model makes, and all that is to happen to it.
type job struct {
	// id is also the id of the model's call, and its only argument.
	id    string
	agent string
	tool  string
	takes time.Duration

	failsOnce bool
	suspends  bool
	hangs     bool
	// A job that hangs is cancelled at its first output, and any other as soon as it is acknowledged.
	cancelled bool
	denied    bool
	// byAnnotation sends its answer or cancellation through the API server, not the gateway.
	byAnnotation bool
	// gate, if set, holds the tool until enough others run beside it.
	gate *gate
}

// conversation is a thread with two runs: one makes the jobs, and a later one shows the model the stored history.
type conversation struct {
	id    string
	agent string
	jobs  []*job
}

func (c *conversation) add(j job) {
	j.id, j.agent = fmt.Sprintf("%s-%d", c.id, len(c.jobs)), c.agent
	c.jobs = append(c.jobs, &j)
}

func (c *conversation) reviewID() string { return c.id + "-review" }

// mix holds the kinds of job, each with how often it is drawn.
var mix = []struct {
	weight int
	job    job
}{
	{30, job{tool: charge}},
	{5, job{tool: charge, failsOnce: true}},
	{10, job{tool: charge, suspends: true}},
	{5, job{tool: charge, cancelled: true}},
	{5, job{tool: charge, cancelled: true, hangs: true}},
	{20, job{tool: fetch}},
	{8, job{tool: fetch, failsOnce: true}},
	{5, job{tool: refund}},
	{2, job{tool: refund, denied: true}},
	{10, job{tool: export}},
	{3, job{tool: export, cancelled: true, hangs: true}},
	{5, job{tool: study}},
	{3, job{tool: study, suspends: true}},
	{2, job{tool: study, cancelled: true, hangs: true}},
	{6, job{tool: worker}},
	{4, job{tool: worker, suspends: true}},
}

// seededRandom depends only on the seed and the purpose, so the order of events changes no decision.
func seededRandom(seed uint64, purpose ...any) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprintln(hash, purpose...)
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}

func planConversation(seed uint64, number int) *conversation {
	random := seededRandom(seed, "conversation", number)
	c := &conversation{id: fmt.Sprint("c", number), agent: agentDeck[random.IntN(len(agentDeck))]}
	for range 1 + random.IntN(12) {
		j := drawJob(random)
		j.takes = time.Duration(random.IntN(400)) * time.Millisecond
		j.byAnnotation = random.IntN(3) == 0 && j.canBeAnnotated(objectDelays[c.agent])
		c.add(j)
	}
	return c
}

func drawJob(random *rand.Rand) job {
	total := 0
	for _, entry := range mix {
		total += entry.weight
	}
	i := 0
	for draw := random.IntN(total); draw >= mix[i].weight; i++ {
		draw -= mix[i].weight
	}
	return mix[i].job
}

// canBeAnnotated reports whether the job is sure to have an object soon after the moment for its answer or cancel.
func (j *job) canBeAnnotated(objectDelay time.Duration) bool {
	return objectDelay == 0 || !j.cancelled || j.hangs && objectDelay < time.Second
}

// arguments are those of the model's call.
func (j *job) arguments() string { return fmt.Sprintf(`{"prompt": %q}`, j.id) }

// answer is what a client tells a job that has suspended.
func (j *job) answer() string {
	if j.tool == refund {
		return fmt.Sprint(!j.denied)
	}
	return fmt.Sprintf("%q", "answer to "+j.id)
}
