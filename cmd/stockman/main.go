// Command stockman is the command line, and the server.
package main

import (
	"os"

	"stockman.dev/stockman/internal/cli"
)

func main() { os.Exit(cli.Main()) }
