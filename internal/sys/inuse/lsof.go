package inuse

import (
	"strconv"
	"strings"
)

// lsofFields are the process, its program, and each file's access, device and inode.
const lsofFields = "pcfaDi"

func parseLsof(listing string) map[identity]string {
	writers := map[identity]string{}
	var pid, program string
	var writing bool
	var file identity
	for line := range strings.Lines(listing) {
		switch value := strings.TrimSuffix(line[1:], "\n"); line[0] {
		case 'p':
			pid = value
		case 'c':
			program = value
		case 'f':
			writing, file = false, identity{}
		case 'a':
			writing = value == "w" || value == "u"
		case 'D':
			file.device, _ = strconv.ParseUint(value, 0, 64)
		case 'i':
			file.inode, _ = strconv.ParseUint(value, 10, 64)
			if writing && writers[file] == "" {
				writers[file] = describe(program, pid)
			}
		}
	}
	return writers
}
