package v1

// Backup says when snapshots of a cluster are taken, and where they are kept.
// +structType=atomic
type Backup struct{}
