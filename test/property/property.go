// Package property runs rapid's property tests under Ginkgo's seed, so that ginkgo --seed repeats a failure.
package property

import (
	"flag"
	"strconv"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"pgregory.net/rapid"
)

// Check runs a property on a number of random cases. The flag -rapid.checks, if given, sets that number instead.
func Check(cases int, property func(*rapid.T, gomega.Gomega)) {
	ginkgo.GinkgoHelper()
	settings := map[string]string{
		"rapid.seed":       strconv.FormatInt(ginkgo.GinkgoRandomSeed(), 10),
		"rapid.checks":     strconv.Itoa(cases),
		"rapid.nofailfile": "true",
	}
	flag.Visit(func(given *flag.Flag) { delete(settings, given.Name) })
	for name, value := range settings {
		gomega.Expect(flag.Lookup(name).Value.Set(value)).To(gomega.Succeed())
	}
	rapid.Check(ginkgo.GinkgoT(), func(t *rapid.T) { property(t, gomega.NewWithT(t)) })
}
