package hook

import (
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/hostpath"
)

// SettingsFiles lists where the agent may have the hook: the file that the environment leads
// to, and those of earlier installs. unknown counts the installs that did not note their file.
func (r Route) SettingsFiles(getenv func(string) string) (paths []string, unknown int) {
	paths = []string{settingsPath(r.Agent, getenv)}
	folders, _ := os.ReadDir(r.State.Join("hooks"))
	for _, folder := range folders {
		id, isOwn := strings.CutPrefix(folder.Name(), r.Agent+"-")
		if !isOwn || slices.ContainsFunc(paths, func(path string) bool { return digest(hostpath.Real(path)) == id }) {
			continue
		}
		var kept receipt
		if text, _ := os.ReadFile(r.State.Join("hooks", folder.Name(), receiptFile)); json.Unmarshal(text, &kept) == nil && kept.Settings != "" {
			paths = append(paths, kept.Settings)
		} else {
			unknown++
		}
	}
	return paths, unknown
}
