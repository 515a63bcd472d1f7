package protocol

// RouteReleaseArchive is the gateway's, for the command line. It answers with a
// Release's programs as one file.
const RouteReleaseArchive = "GET /v1/releases/{name}/archive"
