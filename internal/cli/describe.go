package cli

import "github.com/spf13/cobra"

// Describe returns the commands of parcaictl and of its link, to be documented, not run.
func Describe() []*cobra.Command {
	return []*cobra.Command{new(app).root([]string{"parcaictl"}), new(app).root([]string{linkName})}
}
