package slots_test

import (
	"fmt"
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/offstage-dev/offstage/internal/slots"
	"github.com/offstage-dev/offstage/test/property"
)

func request(id string, position int, group string, limits ...slots.Limit) slots.Request[string] {
	return slots.Request[string]{ID: id, Position: int64(position), Group: group, Limits: limits}
}

var _ = Describe("Admitter", func() {
	var (
		granted  []string
		admitter *slots.Admitter[string]
		one      = slots.Limit{Name: "global", Max: 1}
	)
	BeforeEach(func() {
		granted = nil
		admitter = slots.New(func(id string) { granted = append(granted, id) })
	})
	releaseAll := func(first string) {
		for admitter.Release(first); len(granted) > 0 && granted[len(granted)-1] != first; admitter.Release(first) {
			first = granted[len(granted)-1]
		}
	}

	It("admits the oldest first, in whatever order they asked", func() {
		Expect(admitter.Acquire(request("first", 9, "a", one))).To(BeNil())
		for _, position := range []int{3, 1, 2} {
			Expect(admitter.Acquire(request(fmt.Sprint(position), position, "a", one))).To(Equal(&one))
		}
		releaseAll("first")
		Expect(granted).To(Equal([]string{"1", "2", "3"}))
	})

	It("lets groups take turns, however long one's queue is", func() {
		for i, id := range []string{"a0", "a1", "a2", "a3", "b0", "b1"} {
			admitter.Acquire(request(id, i, id[:1], one))
		}
		releaseAll("a0")
		Expect(granted).To(Equal([]string{"b0", "a1", "b1", "a2", "a3"}))
	})

	It("admits a waiting request when a later one raises the limit", func() {
		admitter.Acquire(request("0", 0, "a", one))
		admitter.Acquire(request("1", 1, "a", one))
		Expect(admitter.Acquire(request("2", 2, "a", slots.Limit{Name: "global", Max: 2}))).NotTo(BeNil())
		Expect(granted).To(Equal([]string{"1"}))
	})

	It("counts what was running before it, even past the limit", func() {
		admitter.Occupy(request("0", 0, "a", one))
		admitter.Occupy(request("1", 1, "a", one))
		admitter.Acquire(request("2", 2, "a", one))
		admitter.Release("0")
		Expect(granted).To(BeEmpty())
		admitter.Release("1")
		Expect(granted).To(Equal([]string{"2"}))
	})

	It("counts the slots that the database does, for limits and for fairness", func() {
		three := slots.Limit{Name: "global", Max: 3}
		admitter.SetStored(map[string]int{"global": 3, "a": 2, "b": 1})
		Expect(admitter.Acquire(request("a2", 1, "a", three))).To(Equal(&three))
		Expect(admitter.Acquire(request("b1", 2, "b", three))).To(Equal(&three))
		admitter.SetStored(map[string]int{"global": 2, "b": 0})
		Expect(granted).To(Equal([]string{"b1"}))

		By("storing that slot, which frees none")
		admitter.SetStored(map[string]int{"global": 3, "b": 1})
		admitter.Release("b1")
		Expect(granted).To(Equal([]string{"b1"}))
	})

	It("never exceeds a limit, and never leaves a slot unused that a request could have", func() {
		property.Check(200, func(t *rapid.T, g Gomega) {
			requests, held := map[string]slots.Request[string]{}, map[string]bool{}
			admitter := slots.New(func(id string) { held[id] = true })
			count := 0
			draw := func(t *rapid.T) slots.Request[string] {
				count++
				group := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "group")
				limits := []slots.Limit{{Name: "global", Max: 4}, {Name: group, Max: 2}, {Name: "tool", Max: 1}}
				return request(fmt.Sprint(count), rapid.IntRange(0, 50).Draw(t, "position"), group, limits[:rapid.IntRange(1, 3).Draw(t, "limits")]...)
			}
			t.Repeat(map[string]func(*rapid.T){
				"acquire": func(t *rapid.T) {
					r := draw(t)
					requests[r.ID], held[r.ID] = r, admitter.Acquire(r) == nil
				},
				"try": func(t *rapid.T) {
					if r := draw(t); admitter.TryAcquire(r) == nil {
						requests[r.ID], held[r.ID] = r, true
					}
				},
				"release": func(t *rapid.T) {
					id := rapid.SampledFrom(append(slices.Sorted(maps.Keys(requests)), "unknown")).Draw(t, "id")
					delete(requests, id)
					delete(held, id)
					admitter.Release(id)
				},
				"": func(*rapid.T) {
					used := map[slots.Limit]int{}
					for id := range held {
						g.Expect(requests).To(HaveKey(id))
						for _, limit := range requests[id].Limits {
							if held[id] {
								used[limit]++
								g.Expect(used[limit]).To(BeNumerically("<=", limit.Max))
							}
						}
					}
					for id, r := range requests {
						blocked := slices.ContainsFunc(r.Limits, func(limit slots.Limit) bool { return used[limit] == limit.Max })
						g.Expect(held[id] || blocked).To(BeTrue(), "%s waits for nothing", id)
					}
				},
			})
		})
	})
})

var _ = Describe("A group whose only slot is stored", func() {
	It("has had its turn, although it had no ticket left when it asked again", func() {
		var woken []string
		admitter := slots.New(func(id string) { woken = append(woken, id) })
		ask := func(id, group string, position int64) *slots.Limit {
			limits := []slots.Limit{{Name: "all", Max: 1}}
			return admitter.Acquire(slots.Request[string]{ID: id, Group: group, Position: position, Limits: limits})
		}
		Expect(ask("busy-1", "busy", 1)).To(BeNil())
		admitter.SetStored(map[string]int{"all": 1, "busy": 1})
		admitter.Release("busy-1")
		Expect(ask("busy-2", "busy", 2)).NotTo(BeNil())
		Expect(ask("late-1", "late", 3)).NotTo(BeNil())

		admitter.SetStored(map[string]int{"all": 0, "busy": 0})
		Expect(woken).To(HaveExactElements("late-1"))
	})
})
