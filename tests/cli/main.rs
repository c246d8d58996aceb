//! Tests of the whole product, in one binary so that it is linked once.

mod command_line;
mod documentation;
mod files;
mod foreign;
mod formats;
mod functions;
mod golden;
mod prompt;
mod sandbox;
mod storage;
mod write;
