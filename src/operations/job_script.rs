//! What a spec says of a mapper or reducer: its command, formats, files and environment.

use std::fs::{self, File};
use std::io;
use std::os::fd::RawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Operations;
use super::rich_path::split_attributes;
use crate::formats::yson::{Node, Options};
use crate::formats::yt::Format;
use crate::storage::TablePath;
use crate::{Result, bail};

const CLUSTER_ONLY: &[&str] = &[
    "copy_files",
    "cpu_limit",
    "docker_image",
    "gpu_limit",
    "job_time_limit",
    "layer_paths",
    "max_stderr_size",
    "memory_limit",
    "memory_reserve_factor",
    "network_project",
    "tmpfs_path",
    "tmpfs_size",
];

/// The `mapper` or `reducer` section of a spec.
pub struct Script {
    pub command: String,
    pub input_format: Format,
    pub output_format: Format,
    pub files: Vec<Attached>,
    pub environment: Vec<(String, String)>,
    pub shows_table_index: Option<bool>,
    pub has_yamr_descriptors: bool,
}

/// A file that each job finds in its folder.
pub struct Attached {
    pub source: PathBuf,
    pub name: String,
    is_executable: bool,
}

impl Script {
    /// Nothing if the section has no command.
    pub fn read(operations: &Operations, options: &mut Options) -> Result<Option<Self>> {
        operations.warn_of_cluster_settings(&options.discard(CLUSTER_ONLY));
        let format = options.take("format", Format::of)?.unwrap_or_default();
        let in_tree = |name: &str| {
            Ok(operations
                .tree
                .root()
                .join(TablePath::parse(name)?.as_str()))
        };
        let mut files = options
            .take("file_paths", |node| {
                node.into_list(|node| Attached::read(node, in_tree))
            })?
            .unwrap_or_default();
        files.extend(
            options
                .take("local_files", |node| {
                    node.into_list(|node| Attached::read(node, |name| Ok(name.into())))
                })?
                .unwrap_or_default(),
        );
        let variables = |node: Node| {
            node.into_map()?
                .into_iter()
                .map(|(name, value)| Ok((name, value.into_text()?)))
                .collect()
        };
        let script = Self {
            command: options
                .take("command", Node::into_string)?
                .unwrap_or_default(),
            input_format: options
                .take("input_format", Format::of)?
                .unwrap_or_else(|| format.clone()),
            output_format: options.take("output_format", Format::of)?.unwrap_or(format),
            files,
            environment: options.take("environment", variables)?.unwrap_or_default(),
            shows_table_index: options.flag("enable_input_table_index")?,
            has_yamr_descriptors: options.is_on("use_yamr_descriptors")?,
        };
        Ok(Some(script).filter(|script| !script.command.is_empty()))
    }

    /// A reducer that follows a sort gets no table index just because there are several inputs.
    pub fn hide_table_index_unless_asked(&mut self) {
        self.shows_table_index.get_or_insert(false);
    }

    /// Each descriptor that rows may be written to, with the table that it starts on.
    pub fn descriptors(&self, tables: usize) -> Vec<(RawFd, usize)> {
        match self.has_yamr_descriptors {
            true => [(1, 0)].into_iter().chain((3..).zip(0..tables)).collect(),
            false => (1..).step_by(3).zip(0..tables).collect(),
        }
    }
}

impl Attached {
    fn read(node: Node, locate: impl Fn(&str) -> Result<PathBuf>) -> Result<Self> {
        let (mut attributes, text) = node.split();
        let text = text.into_string()?;
        let (inner, path) = split_attributes(&text)?;
        attributes.extend(inner);
        Options::read(Node::Map(attributes), |options| {
            let own = Path::new(path)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            let name = options
                .take("file_name", Node::into_string)?
                .unwrap_or(own.into());
            if name.contains('/') || matches!(&*name, "" | "." | "..") {
                bail!("`{name}` cannot be the name of a file in the job's folder");
            }
            Ok(Self {
                source: locate(path)?,
                name,
                is_executable: options.is_on("executable")?,
            })
        })
    }

    pub fn copy_into(&self, folder: &Path) -> io::Result<()> {
        let copy = folder.join(&self.name);
        File::create_new(&copy)?;
        fs::copy(&self.source, &copy)?;
        match self.is_executable {
            true => fs::set_permissions(copy, fs::Permissions::from_mode(0o700)),
            false => Ok(()),
        }
    }
}
