package supervisor

import (
	"bufio"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// usage gathers the paths in use below some folders.
type usage struct {
	below   []string
	writing map[string]bool
}

func (l linux) openFiles(below []string) map[string]bool {
	u := usage{writing: map[string]bool{}}
	for _, folder := range below {
		u.below = append(u.below, path.Clean(folder))
	}
	for _, pid := range l.processes() {
		process := fmt.Sprintf("/proc/%d/", pid)
		u.addLink(process+"cwd", false)
		u.addLink(process+"exe", false)
		for _, fd := range names(process + "fd") {
			// The link's own mode tells how the file was opened.
			if info, err := os.Lstat(process + "fd/" + fd); err == nil {
				u.addLink(process+"fd/"+fd, info.Mode()&0o200 != 0)
			}
		}
		u.addMappings(process)
	}
	return u.writing
}

func (u usage) addLink(link string, writing bool) {
	if name, err := os.Readlink(link); err == nil {
		u.add(name, writing)
	}
}

func (u usage) add(name string, writing bool) {
	if !path.IsAbs(name) && name != protocol.FileWatcher || !slices.ContainsFunc(u.below, func(folder string) bool { return relpath.Holds(folder, name) }) {
		return
	}
	// The kernel marks a deleted file so, but a real name may end that way too.
	if strings.HasSuffix(name, " (deleted)") {
		if _, err := os.Lstat(name); err != nil {
			return
		}
	}
	u.writing[name] = u.writing[name] || writing
}

func (u usage) addMappings(process string) {
	maps, err := os.Open(process + "maps")
	if err != nil {
		return
	}
	defer maps.Close()
	for lines := bufio.NewReader(maps); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		slash := strings.IndexByte(line, '/')
		var start, end uint64
		var mode string
		if slash < 0 {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x %4s", &start, &end, &mode); err != nil {
			continue
		}
		name, writing := line[slash:len(line)-1], mode[1] == 'w' && mode[3] == 's'
		if strings.Contains(name, `\012`) {
			// That is a newline, or those four characters. Only the link can tell.
			u.addLink(fmt.Sprintf("%smap_files/%x-%x", process, start, end), writing)
		} else {
			u.add(name, writing)
		}
	}
}
