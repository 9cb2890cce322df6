package clone

// Paths lists what the patch covers, relative to the project.
func (d *Diff) Paths() []string {
	paths := make([]string, len(d.files))
	for i, file := range d.files {
		paths[i] = file.path
	}
	return paths
}
