package store

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
)

const (
	// A body is cut around each string of longString bytes, and after the object that completes a fullPiece.
	longString = 256
	fullPiece  = 1 << 10
	// maxPiece and piecesAtOnce bound what a reader holds of a body.
	maxPiece     = 16 << 10
	piecesAtOnce = 8
)

// Request is one try of a step, as it was sent to a model.
type Request struct {
	ID   string `json:"id"`
	Turn int32  `json:"turn"`
	Step int32  `json:"step"`
	// Summary says that it asked for a thread's summary.
	Summary bool              `json:"summary,omitempty"`
	Model   string            `json:"model"`
	URL     string            `json:"url"`
	Header  map[string]string `json:"header"`
	// Pieces holds the ids of the pieces of the body, in order.
	Pieces []int64 `json:"pieces"`

	StartedAt time.Time      `json:"startedAt"`
	Duration  time.Duration  `json:"duration"`
	Reply     *RequestReply  `json:"reply,omitempty"`
	Error     *event.Error   `json:"error,omitempty"`
	Usage     v1alpha1.Usage `json:"usage"`
	Estimated bool           `json:"estimated,omitempty"`
}

// RequestReply is what a model answered to a Request.
type RequestReply struct {
	// Text and Reasoning are JSON strings. Withheld says that they were left out.
	Text      payload.Value `json:"text,omitzero"`
	Reasoning payload.Value `json:"reasoning,omitzero"`
	Withheld  bool          `json:"withheld,omitempty"`
	Calls     []event.Call  `json:"calls,omitempty"`
	Finish    string        `json:"finish"`
}

// Piece is part of the body of a Request. The requests of a run share the pieces that they have in common.
type Piece struct {
	ID   int64
	Data []byte
}

// PiecesOf cuts the body of one of a run's requests into pieces, which share its bytes.
func PiecesOf(run string, body []byte) (pieces []Piece) {
	for section := range sections(body) {
		for data := range slices.Chunk(section, maxPiece) {
			hash := sha256.New()
			hash.Write([]byte(run + "\x00"))
			hash.Write(data)
			// Like any payload's, the id has its second bit set.
			id := int64(binary.BigEndian.Uint64(hash.Sum(nil))>>2) | 1<<62
			pieces = append(pieces, Piece{id, data})
		}
	}
	return pieces
}

// sections cuts JSON at places that depend only on what is near them. So a text is cut alike in every request that
// holds it, wherever it is and whatever marks surround it. Joined, the sections are the input, even if it is no JSON.
func sections(body []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start := 0
		cutAt := func(end int) bool {
			section := body[start:end]
			start = end
			return yield(section)
		}
		for i := 0; i < len(body); i++ {
			switch body[i] {
			case '"':
				opening := i
				i = closingQuote(body, opening)
				if i-opening >= longString && (!cutAt(opening) || !cutAt(i+1)) {
					return
				}
			case '}':
				if i-start >= fullPiece && !cutAt(i+1) {
					return
				}
			}
		}
		cutAt(len(body))
	}
}

// closingQuote returns the index of the last byte of the string that opens at an index.
func closingQuote(body []byte, opening int) int {
	for i := opening + 1; i < len(body); i++ {
		switch body[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(body) - 1
}

// StoredPieces returns ids among which are those of all the pieces that a run has.
func (r *Reader) StoredPieces(run string) (map[int64]bool, error) {
	ids := map[int64]bool{}
	return ids, r.each(func(r row) error {
		id, err := column[int64](r)
		ids[id] = true
		return err
	}, `SELECT id FROM payload_parts WHERE owner = $1 AND part = 0`, run)
}

// AddPieces stores those of some pieces that a run does not have yet.
func (tx *Tx) AddPieces(run string, pieces []Piece) {
	for _, piece := range pieces {
		tx.own.add(addPiece, piece.ID, int64(0), run, piece.Data)
	}
}

// AddRequest stores a request of a run, unless it has one with that id.
func (tx *Tx) AddRequest(run string, request *Request) {
	tx.own.add(addRequest, request.ID, run, tx.Next(), int64(request.Step), []byte(jsonvalue.Encode(request)))
}

var requestSource = source[*Request]{"requests", "state", "length(state)", func(r row) (*Request, string, error) {
	request, err := scanJSON[Request](r)
	return &request, request.ID, err
}}

// Requests returns a page of the requests of a run, oldest first. A step other than 0 selects its tries.
func (r *Reader) Requests(run string, step int, p Page) (*Listing[*Request], error) {
	var c conditions
	c.equal("run", run)
	if step > 0 {
		c.add("step = ?", step)
	}
	return newListing(r, requestSource, c, p, "position")
}

// RequestBody stands for the body of a Request, which only the source of [Reader.ValuesOf] can read.
var RequestBody = payload.Value{Payload: 1}

// ValuesOf returns a source for a request's RequestBody, and for its other large values.
func (r *Reader) ValuesOf(request *Request) payload.Source { return requestValues{r, request} }

type requestValues struct {
	reader  *Reader
	request *Request
}

func (v requestValues) Stream(value payload.Value, write func([]byte) error) error {
	if value.Payload != RequestBody.Payload {
		return v.reader.Stream(value, write)
	}
	for ids := range slices.Chunk(v.request.Pieces, piecesAtOnce) {
		pieces, err := v.reader.pieces(ids)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if pieces[id] == nil {
				return ErrNotFound
			}
			if err := write(pieces[id]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) pieces(ids []int64) (map[int64][]byte, error) {
	var c conditions
	addOneOf(&c, "id", ids)
	pieces := map[int64][]byte{}
	return pieces, r.each(func(r row) error {
		var piece Piece
		err := r.Scan(&piece.ID, &piece.Data)
		pieces[piece.ID] = piece.Data
		return err
	}, `SELECT id, value FROM payload_parts`+c.where(), c.args...)
}
