package lineage

import (
	"slices"
	"testing"
)

func TestMembers(t *testing.T) {
	const root = 10
	strangers := []Process{{1, 0, 1, 0}, {5, 1, 5, 0}, {root, 5, 5, 0}, {6, 5, 5, 0}}
	type look struct {
		processes []Process
		want      []int
	}
	for name, looks := range map[string][]look{
		"descendants, in any session":     {{[]Process{{20, root, 20, 1}, {21, 20, 21, 2}, {22, 21, 21, 3}}, []int{20, 21, 22}}},
		"the root's own session is not":   {{[]Process{{30, root, 5, 1}}, []int{30}}},
		"an orphan of an unseen command":  {{[]Process{{21, 1, 20, 2}}, []int{21}}, {[]Process{{22, 1, 20, 3}}, []int{22}}},
		"a daemon that was seen once":     {{[]Process{{21, 1, 20, 2}}, []int{21}}, {[]Process{{21, 1, 21, 2}, {22, 1, 21, 3}}, []int{21, 22}}},
		"a stranger with a member's id":   {{[]Process{{21, 1, 20, 2}}, []int{21}}, {[]Process{{21, 5, 5, 9}}, nil}},
		"a stranger with a session's id":  {{[]Process{{20, 5, 20, 9}, {21, 20, 20, 9}}, nil}},
		"an emptied session is forgotten": {{nil, nil}, {[]Process{{21, 1, 20, 9}}, nil}},
	} {
		family := New(root)
		family.AddSession(20)
		for i, look := range looks {
			if got := family.Members(slices.Concat(strangers, look.processes)); !slices.Equal(got, look.want) {
				t.Errorf("%s, look %d: got %v, want %v", name, i, got, look.want)
			}
		}
	}
}

func TestWithoutSessionsTheFamilyIsTheDescendants(t *testing.T) {
	// Reused numbers can make a listing hold loops, also through the root.
	var all []Process
	for id, parent := range map[int]int{1: 0, 5: 1, 10: 12, 11: 10, 12: 11, 13: 10, 20: 21, 21: 20} {
		all = append(all, Process{ID: id, Parent: parent})
	}
	if got := New(10).Members(all); !slices.Equal(got, []int{11, 12, 13}) {
		t.Errorf("got %v", got)
	}
}
