// Command graph is one catalog of tools with a flight recorder under it.
package main

import (
	"os"

	"graph/cmd/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
