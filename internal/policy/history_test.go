package policy

import "testing"

func budgetOf(value string) string { return `{"history": {"budget": ` + value + `}}` }

func TestHistoryBudget(t *testing.T) {
	for value, want := range map[string]int64{
		`null`: 0, `"2GiB"`: 2 << 30, `" 1.5 gib "`: 3 << 29, `"500MB"`: 500 << 20, `"2g"`: 2 << 30, `"1048576"`: 1 << 20, `"1TB"`: 1 << 40,
	} {
		if p, err := resolve(sources(t, "", budgetOf(value), ""), Flags{}, true); err != nil || p.HistoryBudget != want {
			t.Errorf("%s: got %d, %v", value, p.HistoryBudget, err)
		}
	}
	if p, err := resolve(sources(t, budgetOf(`"1GiB"`), budgetOf(`"2GiB"`), ""), Flags{}, true); err != nil || p.HistoryBudget != 1<<30 {
		t.Errorf("with the administrator's: got %d, %v", p.HistoryBudget, err)
	}
}

func TestRefusedHistoryBudgets(t *testing.T) {
	for value, want := range map[string]string{
		`2048`: "found a number", `"2048"`: "with its unit", `""`: "not a size", `"1,5GB"`: "not a size", `"-1GB"`: "not a size",
		`"5%"`: "not a size", `"2 gigs"`: "not a size", `"1.2.3GB"`: "not a size", `"9999PB"`: "not a size", `"1e30GB"`: "not a size",
		`"0GB"`: "no room", `"100kB"`: `config.json:1: "history.budget": "100kB" is under 1 MiB`,
	} {
		_, err := Load(sources(t, "", budgetOf(value), ""))
		wantError(t, value, err, want)
	}
}
