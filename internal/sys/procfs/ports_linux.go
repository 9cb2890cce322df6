package procfs

import (
	"os"
	"strconv"
	"strings"
)

// ListeningPorts returns the TCP ports that processes listen on, in no order.
func ListeningPorts(pids []int) (ports []uint16) {
	if len(pids) == 0 {
		return nil
	}
	open := map[string]bool{}
	for _, pid := range pids {
		for link := range Descriptors(pid) {
			name, _ := os.Readlink(link)
			open[name] = true
		}
	}
	const listening = "0A"
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile("/proc/self/net/" + name)
		// Each line is "N: ADDRESS:PORT PEER STATE ...", and its tenth field is the inode.
		for line := range strings.Lines(string(table)) {
			fields := strings.Fields(line)
			if len(fields) < 10 || fields[3] != listening || !open["socket:["+fields[9]+"]"] {
				continue
			}
			_, digits, _ := strings.Cut(fields[1], ":")
			if port, err := strconv.ParseUint(digits, 16, 16); err == nil {
				ports = append(ports, uint16(port))
			}
		}
	}
	return ports
}
