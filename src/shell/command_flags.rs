//! The subcommands and their flags, in the spellings of YTsaurus's `yt`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub enum Command {
    /// Print a table's rows
    #[command(alias = "read-table")]
    Read {
        #[command(flatten)]
        table: Table,
        /// Such as '{sampling_rate=0.3;sampling_seed=42}'
        #[arg(long, value_name = "YSON")]
        table_reader: Option<String>,
        /// Such as '{enable_row_index=%true}'
        #[arg(long, value_name = "YSON")]
        control_attributes: Option<String>,
        /// Allow any order of rows
        #[arg(long)]
        unordered: bool,
    },
    /// Replace a table with the rows on standard input
    #[command(alias = "write-table")]
    Write {
        #[command(flatten)]
        table: Table,
        /// The columns, such as 'Struct<id:Int64, name:String?>' [default: the table's, or inferred]
        #[arg(long, value_name = "TYPE")]
        schema: Option<String>,
        /// Such as '{block_size=1048576}'
        #[arg(long, value_name = "YSON")]
        table_writer: Option<String>,
    },
    /// Put tables together, or write one anew
    Merge {
        #[command(flatten)]
        operation: Operation,
        /// [default: auto, which is sorted if all inputs are]
        #[arg(long, value_parser = ["auto", "unordered", "ordered", "sorted"])]
        mode: Option<String>,
    },
    /// Sort tables of any size
    Sort {
        #[command(flatten)]
        operation: Operation,
        /// A name, or '{name=a;sort_order=descending}'
        #[arg(long, value_name = "COLUMN")]
        sort_by: Vec<String>,
    },
    /// Pipe rows through a command
    Map {
        #[command(flatten)]
        operation: Operation,
        #[command(flatten)]
        script: Script,
        /// Keep the order of the rows, as is always done
        #[arg(long)]
        ordered: bool,
    },
    /// Pipe the rows of sorted tables through a command, each key to one job
    Reduce {
        #[command(flatten)]
        operation: Operation,
        #[command(flatten)]
        script: Script,
        #[command(flatten)]
        keys: Keys,
        #[arg(long, value_name = "COLUMN", hide = true)]
        join_by: Vec<String>,
    },
    /// Map, sort and reduce
    MapReduce {
        #[command(flatten)]
        operation: Operation,
        #[command(flatten)]
        scripts: Box<Scripts>,
        #[command(flatten)]
        keys: Keys,
    },
    #[command(flatten)]
    Node(NodeCommand),
    /// Parse and type-check scripts, without writing or starting anything
    Check {
        #[arg(value_name = "FILE.yql", required = true)]
        files: Vec<PathBuf>,
        /// Also flag what a cluster would refuse
        #[arg(long)]
        portable: bool,
    },
    /// Describe or empty the cache
    Cache { action: super::cache::Action },
    /// Print a script that completes yql's arguments in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum NodeCommand {
    /// Print the names in a folder
    List {
        #[arg(default_value = "/")]
        path: String,
        /// Also print each one's type, rows, bytes and time
        #[arg(short, long = "long-format", conflicts_with = "attribute")]
        long: bool,
        /// Print whole paths
        #[arg(long)]
        absolute: bool,
        /// Add this attribute to each name
        #[arg(long, value_name = "NAME")]
        attribute: Vec<String>,
    },
    /// Print an attribute, such as //t/@row_count, or a folder's tree
    Get {
        path: String,
        /// Add this attribute to each node
        #[arg(long, value_name = "NAME")]
        attribute: Vec<String>,
    },
    /// Set an attribute of a table, such as //t/@replication_factor
    Set {
        path: String,
        /// In YSON, unless --format says otherwise [default: standard input]
        #[arg(allow_negative_numbers = true)]
        value: Option<String>,
    },
    /// Print whether a table, folder or attribute is there
    Exists { path: String },
    /// Make an empty table or folder
    Create {
        #[arg(value_name = "TYPE", value_parser = ["table", "map_node"])]
        kind: String,
        path: String,
        /// Such as '{schema=[{name=a;type=int64}]}'
        #[arg(long, value_name = "YSON")]
        attributes: Option<String>,
        #[command(flatten)]
        placing: Placing,
    },
    /// Copy a table or a folder of tables
    Copy(Transfer),
    /// Rename a table or a folder of tables
    Move(Transfer),
    /// Remove a table, a folder of tables or an attribute
    Remove {
        path: String,
        /// Also remove what a folder holds
        #[arg(short, long)]
        recursive: bool,
        /// Do not fail if it is missing
        #[arg(short, long)]
        force: bool,
    },
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Table {
    /// Such as '//shop/orders{id,total}[#0:#10]' or '<append=%true>//shop/orders'
    pub path: Option<String>,
    /// The same as PATH
    #[arg(long, value_name = "PATH")]
    pub table: Option<String>,
}

#[derive(Args)]
pub struct Operation {
    /// The tables to read
    #[arg(long, value_name = "PATH", num_args = 1.., required = true)]
    pub src: Vec<String>,
    /// A table to write
    #[arg(long, value_name = "PATH")]
    pub dst: Vec<String>,
    /// Further settings; several are merged
    #[arg(long, value_name = "YSON")]
    pub spec: Vec<String>,
    /// Print an identifier for the operation, once it has ended
    #[arg(long = "async")]
    pub prints_id: bool,
}

#[derive(Args)]
pub struct Script {
    /// What bash runs in each job
    #[arg(value_name = "COMMAND")]
    pub script: Option<String>,
    /// The same as COMMAND
    #[arg(long, value_name = "COMMAND", conflicts_with = "script")]
    pub binary: Option<String>,
    #[arg(long, value_name = "F")]
    pub input_format: Option<String>,
    #[arg(long, value_name = "F")]
    pub output_format: Option<String>,
    /// A file under the root to put in each job's folder
    #[arg(long, value_name = "PATH")]
    pub file: Vec<String>,
    /// Any file to put in each job's folder
    #[arg(long, value_name = "FILE")]
    pub local_file: Vec<String>,
    #[arg(long, value_name = "N")]
    pub job_count: Option<String>,
}

#[derive(Args)]
pub struct Scripts {
    #[arg(long, value_name = "COMMAND")]
    pub mapper: Option<String>,
    #[arg(long, value_name = "COMMAND")]
    pub reducer: Option<String>,
    /// Runs over the sorted rows before the reducer does
    #[arg(long, value_name = "COMMAND")]
    pub reduce_combiner: Option<String>,
    #[arg(long, value_name = "PATH")]
    pub map_file: Vec<String>,
    #[arg(long, value_name = "FILE")]
    pub map_local_file: Vec<String>,
    #[arg(long, value_name = "F")]
    pub map_input_format: Option<String>,
    #[arg(long, value_name = "F")]
    pub map_output_format: Option<String>,
    #[arg(long, value_name = "PATH")]
    pub reduce_file: Vec<String>,
    #[arg(long, value_name = "FILE")]
    pub reduce_local_file: Vec<String>,
    #[arg(long, value_name = "F")]
    pub reduce_input_format: Option<String>,
    #[arg(long, value_name = "F")]
    pub reduce_output_format: Option<String>,
    #[arg(long, value_name = "PATH")]
    pub reduce_combiner_file: Vec<String>,
    #[arg(long, value_name = "FILE")]
    pub reduce_combiner_local_file: Vec<String>,
}

#[derive(Args)]
pub struct Keys {
    /// All rows that agree in these columns go to one job
    #[arg(long, value_name = "COLUMN")]
    pub reduce_by: Vec<String>,
    /// The order of a job's rows, which starts with --reduce-by
    #[arg(long, value_name = "COLUMN")]
    pub sort_by: Vec<String>,
}

#[derive(Args)]
pub struct Transfer {
    pub source: String,
    pub destination: String,
    #[command(flatten)]
    pub placing: Placing,
}

#[derive(Args)]
pub struct Placing {
    /// Make the folders above it
    #[arg(short, long)]
    pub recursive: bool,
    /// Do nothing if it is there
    #[arg(short, long, conflicts_with = "force")]
    pub ignore_existing: bool,
    /// Replace a table that is there
    #[arg(short, long)]
    pub force: bool,
}
