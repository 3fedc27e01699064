package console_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// These strings could mislead a scanner, and the numbers are ones that JSON.parse would change.
var (
	awkwardStrings = []string{`""`, `"args"`, `"1"`, `"__proto__"`, `"\\"`, `"\""`, `"\"args\":"`, `"}],:{["`, `"é 😀"`}
	awkwardScalars = append([]string{`1.10`, `-0`, `12e4567`, `9007199254740993`, `null`, `true`}, awkwardStrings...)
)

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

// randomObject returns the source of an object, and of each of its keys and values.
func randomObject(random *rand.Rand, depth int) (source string, fields [][]string) {
	var members []string
	for range random.IntN(4) {
		key, value := pick(random, awkwardStrings), randomValue(random, depth-1)
		members, fields = append(members, key+":"+value), append(fields, []string{key, value})
	}
	return "{" + strings.Join(members, ",") + "}", fields
}

func randomValue(random *rand.Rand, depth int) string {
	switch kind := random.IntN(3); {
	case depth == 0 || kind == 0:
		return pick(random, awkwardScalars)
	case kind == 1:
		items := make([]string, random.IntN(3))
		for i := range items {
			items[i] = randomValue(random, depth-1)
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	source, _ := randomObject(random, depth)
	return source
}

var _ = Describe("Users' JSON", func() {
	It("keeps every key and digit while it is read, split into fields and laid out", func() {
		type reading struct {
			Source, After, LaidOut string
			Fields                 [][]string
		}
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		var sources []string
		var wanted []reading
		for range 2000 {
			source, fields := randomObject(random, 4)
			var indented bytes.Buffer
			Expect(json.Indent(&indented, []byte(source), "", "  ")).To(Succeed())
			sources = append(sources, source)
			wanted = append(wanted, reading{source, "args", indented.String(), fields})
		}

		const read = `async sources => {
			const {parse, fields, layOut} = await import("./lib/json.js");
			return sources.map(text => {
				const {args, after} = parse('{"before":"\\"args\\":","args":' + text + ',"after":"args"}');
				const found = fields(args).map(([key, value]) => [JSON.stringify(key), value]);
				return {Source: args, After: after, LaidOut: layOut(args, true), Fields: found.length ? found : null};
			});
		}`
		var got []reading
		t := newTab(site.New().Manager.URL)
		Expect(t.patient().MustEval(read, sources).Unmarshal(&got)).To(Succeed())
		Expect(got).To(BeComparableTo(wanted))
	})
})
