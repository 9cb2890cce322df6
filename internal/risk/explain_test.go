package risk

import (
	"fmt"
	"strings"
	"testing"
)

// Findings are redacted later, by whole values, so no cut may fall inside one.
func TestFindingsHoldAValueWholeOrNotAtAll(t *testing.T) {
	const head, tail = "Zq8vN2mX", "7cL4pR9t"
	for _, value := range []string{head + tail, `"` + head + ` \" ` + tail + `"`, "'" + head + "\n" + tail + "'", head + `\ ` + tail} {
		whole, cut := false, false
		for padding := range 220 {
			request, _ := fixture("rm -rf $(pick " + strings.Repeat("x", padding) + " --password " + value + " y)")
			text := fmt.Sprint(Analyze(request).Findings)
			if strings.Count(text, head[:2]) != strings.Count(text, value) {
				t.Fatalf("a part of %s is in %s", value, text)
			}
			whole, cut = whole || strings.Contains(text, value), cut || strings.Contains(text, "--password ...")
		}
		if !whole || !cut {
			t.Errorf("%s: shown whole: %v; left out: %v", value, whole, cut)
		}
	}
}

func TestNestedQuotesKeepAValueWhole(t *testing.T) {
	const value = `"Zq8vN2mX 7cL4pR9t"`
	for _, form := range []string{`rm -rf $(echo "$(pick %s %s y)")`, `rm -rf "$UNSET/$(pick %s %s y)"`, `sh -c "$(pick %s %s y)"`} {
		shown := false
		for padding := range 220 {
			request, _ := fixture(fmt.Sprintf(form, strings.Repeat("x", padding), value))
			text := fmt.Sprint(Analyze(request).Findings)
			if strings.Count(text, "Zq8v") != strings.Count(text, value) {
				t.Fatalf("a part of %s is in %s", value, text)
			}
			shown = shown || strings.Contains(text, value)
		}
		if !shown {
			t.Errorf("%s never showed the value", form)
		}
	}
}
