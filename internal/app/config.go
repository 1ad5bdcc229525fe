package app

import (
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/alecthomas/kong"
	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/internal/model"
)

// Role is a part of the product that a node can run.
type Role string

// The roles.
const (
	CollectorRole Role = "collector"
	WorkerRole    Role = "worker"
	APIRole       Role = "api"
)

// Config is the flags of `byline serve`. Defaults returns it as it is with none given.
type Config struct {
	Data       string `placeholder:"DIR" help:"Where everything is kept. Default: byline in the user's data folder."`
	Listen     string `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where to serve HTTP."`
	AdminToken string `help:"The operator's secret. Default: one is made, and kept in the data directory."`
	MasterKey  string `help:"Encrypts each customer's events in the log, the archive and backups."`
	Roles      []Role `default:"collector,worker,api" enum:"collector,worker,api" help:"What this node does, in a cluster."`

	SearchConfig
	QueryConfig
	StorageConfig
	PublicConfig
	DashboardConfig
	AlertConfig
	LifecycleConfig
	UpkeepConfig

	MaxNewPages int `default:"1000000" help:"How many unknown URLs and labels one site's live events may bring in a day."`

	// Tests set these.
	Clock  model.Clock  `kong:"-"`
	Logger *slog.Logger `kong:"-"`
	FS     vfs.FS       `kong:"-"` // under the embedded store and log
}

// SearchConfig says where the indices are.
type SearchConfig struct {
	Search          []string `group:"Search engine" placeholder:"URLS" help:"An Elasticsearch or OpenSearch cluster. Default: Byline runs its own OpenSearch."`
	SearchUsername  string   `group:"Search engine" help:"The user to connect as."`
	SearchPassword  string   `group:"Search engine" help:"That user's password."`
	SearchAPIKey    string   `group:"Search engine" name:"search-api-key" help:"An API key, in place of a password."`
	SearchCA        string   `group:"Search engine" name:"search-ca" placeholder:"FILE" help:"The authorities to trust, as PEM."`
	SearchCert      string   `group:"Search engine" placeholder:"FILE" help:"A client certificate, as PEM."`
	SearchKey       string   `group:"Search engine" placeholder:"FILE" help:"That certificate's key."`
	Prefix          string   `group:"Search engine" help:"Begins the name of every index, so that installations can share a cluster."`
	Shards          int      `group:"Search engine" default:"1" help:"Of each new index."`
	EngineHeap      int      `group:"Search engine" placeholder:"MB" help:"The heap of Byline's own OpenSearch. Default: a quarter of memory, from 1 to 4 GB."`
	FullVisitorSets bool     `group:"Search engine" help:"Store every visitor id of a large bucket, rather than those that decide its count."`
}

// QueryConfig is the budget of questions.
type QueryConfig struct {
	Cache             bool          `group:"Questions" default:"true" help:"Share answers for a second, and use the engine's request cache."`
	QuerySlots        int           `group:"Questions" default:"4" help:"How many questions run at once. Set it to twice the engine's cores."`
	QueryMaxDocuments int64         `group:"Questions" default:"200000000" help:"Refuse a question that is expected to read more documents."`
	QueryTimeout      time.Duration `group:"Questions" default:"30s" help:"Stop a question after this long. An export has twenty times as long."`
}

// DefaultDataDir returns the data directory that is used when none is given.
func DefaultDataDir() string {
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "byline")
	}
	home, _ := os.UserHomeDir() // with no home, the folder is below the working directory
	return filepath.Join(home, ".local", "share", "byline")
}

// Defaults returns the configuration with no flag or variable set.
func Defaults() (config Config) {
	if err := kong.ApplyDefaults(&config); err != nil {
		panic(err) // a tag above is misspelt
	}
	return config
}
