// Command table prints the benchmarks' rows, which it reads as lines of JSON.
package main

import (
	"log"
	"os"

	"stockman.dev/stockman/test/bench/result"
)

func main() {
	if err := result.Print(os.Stdout, os.Stdin); err != nil {
		log.Fatal(err)
	}
}
