package store_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/store"
)

var _ = It("keeps little more of a run's requests than the last, though a cache mark moves through them", func() {
	stored, sent := map[int64]int{}, 0
	var history, body string
	for step := range 40 {
		text := fmt.Sprint(step, strings.Repeat(` \"said\"`, 20+step%4*1000))
		body = `{"messages":[` + history + `{"content":[{"text":"` + text + `","cache_control":{}}]}],"tools":[]}`
		history += `{"content":"` + text + `"},`
		sent += len(body)
		for _, piece := range store.PiecesOf("run", []byte(body)) {
			stored[piece.ID] = len(piece.Data)
		}
	}
	size := 0
	for _, length := range stored {
		size += length
	}
	Expect(sent).To(BeNumerically(">", 15*len(body)))
	Expect(size).To(BeNumerically("<", len(body)*11/10))
})

func FuzzPiecesOf(f *testing.F) {
	long := strings.Repeat("x", 300)
	for _, seed := range []string{"", `"\`, `{"a":"` + long + `"}`, `"` + long + `\`, strings.Repeat("{}", 9000)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var joined []byte
		for _, piece := range store.PiecesOf("run", body) {
			if len(piece.Data) == 0 || piece.ID <= store.RequestBody.Payload {
				t.Fatalf("piece %d has %d bytes", piece.ID, len(piece.Data))
			}
			joined = append(joined, piece.Data...)
		}
		if !bytes.Equal(joined, body) {
			t.Fatalf("the pieces of %q make %q", body, joined)
		}
	})
}
