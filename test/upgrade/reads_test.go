package upgrade_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// send makes a request below /api, after an event id unless that is empty.
func send(method, path, after, body string) io.ReadCloser {
	GinkgoHelper()
	url := w.Gateway().URL + path
	request := must(http.NewRequestWithContext(w.StreamContext(), method, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+w.Gateway().Token)
	if after != "" {
		request.Header.Set("Last-Event-ID", after)
	}
	response := must(http.DefaultClient.Do(request))
	Expect(response).To(HaveHTTPStatus(http.StatusOK), path)
	return response.Body
}

// get returns the bytes of a whole response.
func get(path, after string) string {
	GinkgoHelper()
	body := send(http.MethodGet, path, after, "")
	defer body.Close()
	return string(must(io.ReadAll(body)))
}

// getThrough returns the bytes of a stream that does not end, up to and including the frame of an id.
func getThrough(path, after, last string) string {
	GinkgoHelper()
	body := send(http.MethodGet, path, after, "")
	defer body.Close()
	var text strings.Builder
	for lines := bufio.NewReader(body); !strings.HasSuffix(text.String(), idFrame(last)); {
		line, err := lines.ReadString('\n')
		Expect(err).NotTo(HaveOccurred(), "%s has no id %s", path, last)
		text.WriteString(line)
	}
	return text.String()
}

func idFrame(id string) string { return "\nid: " + id + "\n\n" }

var idFrames = regexp.MustCompile(`(?m)^id: (.+)$`)

// halve returns an id from the middle of a stream, and what follows it.
func halve(stream string) (id, rest string) {
	ids := idFrames.FindAllStringSubmatch(stream, -1)
	id = ids[(len(ids)-1)/2][1]
	_, rest, _ = strings.Cut(stream, idFrame(id))
	return id, rest
}

// expectFieldsKept allows a record to gain fields.
func expectFieldsKept(path, before string) {
	GinkgoHelper()
	var was, is map[string]json.RawMessage
	Expect(json.Unmarshal([]byte(before), &was)).To(Succeed())
	Expect(json.Unmarshal([]byte(get(path, "")), &is)).To(Succeed())
	for field, value := range was {
		Expect(is).To(HaveKeyWithValue(field, MatchJSON(value)), path)
	}
}
