package chaos

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

var endings = map[wire.ChunkType]string{
	wire.ChunkTaskCompleted: "completed", wire.ChunkTaskFailed: "failed", wire.ChunkTaskCancelled: "cancelled",
}

var taskChunkOrder = regexp.MustCompile(
	`^started (running (output )*)?(suspended (resumed (output )*)?)?(completed|failed|cancelled) $`)

func taskOf(chunk client.Chunk) wire.TaskChange {
	task, _ := client.Payload[wire.TaskChange](chunk)
	return task
}

func sameChunk(a, b client.Chunk) bool {
	return a.Type == b.Type && a.Cursor == b.Cursor && bytes.Equal(a.Payload, b.Payload)
}

// checkRunStream compares what a client read with a replay, and with what the thread says that the model said.
func (c *checker) checkRunStream(conversation *conversationRecord, said string) {
	c.report.Chunks += len(conversation.live)
	if !slices.EqualFunc(conversation.live, conversation.replay, sameChunk) {
		c.find(StreamGap, "the %d chunks read of %s differ from the %d of its replay",
			len(conversation.live), conversation.id, len(conversation.replay))
	}
	var text, beforeStep string
	previous := 0
	for _, chunk := range conversation.live {
		id, _ := strconv.Atoi(chunk.Cursor)
		if id <= previous {
			c.find(StreamGap, "on the stream of %s, id %q follows %d", conversation.id, chunk.Cursor, previous)
		}
		previous, text = id, text+chunk.Text()
		switch chunk.Type {
		case wire.ChunkStepStart:
			beforeStep = text
		case wire.ChunkModelWaiting:
			c.report.Waits++
		case wire.ChunkStepRetracted:
			text = beforeStep
		}
	}
	if text != said {
		c.find(StreamGap, "the stream of %s has the text %q, and its thread %q", conversation.id, text, said)
	}
}

// checkTaskChunks compares a task's chunks on the run's stream with those on the stream of tasks,
// and with what the tool sent.
func (c *checker) checkTaskChunks(
	conversation *conversationRecord, j *jobRecord, outcome world.Outcome, source *attempt,
) {
	var chunks []client.Chunk
	var order strings.Builder
	for _, chunk := range conversation.live {
		if kind, ok := strings.CutPrefix(string(chunk.Type), "background-task-"); ok && taskOf(chunk).ToolCallID == j.id {
			chunks = append(chunks, chunk)
			order.WriteString(kind + " ")
		}
	}
	if !taskChunkOrder.MatchString(order.String()) || endings[chunks[len(chunks)-1].Type] != outcome.Status {
		c.find(StreamGap, "%s ended as %s, and its chunks are: %s", j.id, outcome.Status, &order)
		return
	}
	if !slices.EqualFunc(chunks[1:], j.taskStream, sameChunk) {
		c.find(StreamGap, "the %d chunks of %s on its run's stream differ from the %d on the stream of tasks",
			len(chunks)-1, j.id, len(j.taskStream))
	}
	if source == nil {
		return
	}
	var pieces, sent []int
	for _, chunk := range chunks {
		for i := range outputsPerAttempt {
			if bytes.Contains(chunk.Payload, []byte(source.output(i))) {
				pieces = append(pieces, i)
			}
		}
	}
	for i := range outputsPerAttempt {
		sent = append(sent, i)
	}
	if source.polled {
		// Every poll says the same, which is output once, unless the first poll that counts finds the end.
		sent = sent[:min(len(pieces), 1)]
	}
	if !slices.Equal(pieces, sent) {
		c.find(StreamGap, "the tool sent %s the pieces of output %v, and the client got %v", j.id, sent, pieces)
	}
}
