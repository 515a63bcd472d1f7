// Command genpage writes the RKE1 compatibility page to the path that it is given.
package main

import (
	"log"
	"os"

	"stockman.dev/stockman/internal/dialect/rke1"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: genpage FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(rke1.Page()), 0o644); err != nil {
		log.Fatal(err)
	}
}
