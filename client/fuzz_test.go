package client

import (
	"bufio"
	"bytes"
	"reflect"
	"testing"

	"github.com/offstage-dev/offstage/test/fuzz"
)

// readAll returns the chunks that one connection delivers, the cursor to go on from, and whether the stream ended.
func readAll(t testing.TB, body []byte) (chunks []Chunk, cursor string, ended bool) {
	s := &Stream{ctx: t.Context(), lines: bufio.NewReader(bytes.NewReader(body))}
	for !ended {
		batch, last, err := s.read()
		if err != nil {
			break
		}
		chunks, ended = append(chunks, batch...), last
	}
	return chunks, s.resume.lastEventID, ended
}

// FuzzStream checks that a connection which is cut at any line delivers a start of the same chunks, and none that
// the next connection would bring again.
func FuzzStream(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, body []byte) bool {
		whole, _, ended := readAll(t, body)
		end, delivered := 0, 0
		for line := range bytes.Lines(body[:min(len(body), 4<<10)]) {
			end += len(line)
			chunks, cursor, done := readAll(t, body[:end])
			if len(chunks) > len(whole) || (len(chunks) > 0 && !reflect.DeepEqual(chunks, whole[:len(chunks)])) {
				t.Fatalf("cut after %d bytes, %q gives %+v", end, body, chunks)
			}
			if len(chunks) > delivered && !done {
				if !bytes.HasPrefix(line, []byte("id:")) || chunks[len(chunks)-1].Cursor != cursor {
					t.Fatalf("cut after %d bytes, %q gives a chunk beyond the cursor %q", end, body, cursor)
				}
			}
			delivered = len(chunks)
		}
		return ended && len(whole) == 2 && whole[1].Text() == "a"
	},
		"data: {\"type\":\"start\"}\n\n: ping\n\ndata: {\"type\":\"text-delta\",\"payload\":{\"text\":\"a\"}}\n\n"+
			"id: 7\n\ndata: [DONE]\n\n")
}
