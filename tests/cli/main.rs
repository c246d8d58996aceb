//! Tests of the whole product, in one binary so that it is linked once.

mod checking;
mod command_line;
mod documentation;
mod executables;
mod files;
mod foreign;
mod formats;
mod functions;
mod fuzz;
mod golden;
mod jobs;
mod limits;
mod operations;
mod prompt;
mod python;
mod sandbox;
mod sharing;
mod shortcuts;
mod storage;
mod user_functions;
mod write;
