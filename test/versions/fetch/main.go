// Command fetch gets the Kubernetes versions and the S3 server that tests use.
package main

import (
	"context"
	"log"
	"os"

	"stockman.dev/stockman/test/versions"
)

func main() {
	log.SetFlags(0)
	for _, version := range versions.All {
		if err := versions.Fetch(context.Background(), version, os.Stdout); err != nil {
			log.Fatal(err)
		}
	}
	if err := versions.FetchMinIO(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}
