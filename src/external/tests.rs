use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;
use std::time::Duration;

use super::*;
use crate::{Diagnostic, Result};

fn shell(script: &str) -> Program {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    Program::new(command)
}

fn failed(error: std::io::Error) -> Diagnostic {
    Diagnostic::io("the pipe", error)
}

fn feed(mut input: Input, bytes: &[u8]) -> Task<'_> {
    Box::new(move || input.write_all(bytes).map_err(failed))
}

fn collect(mut output: Output, bytes: &mut Vec<u8>) -> Task<'_> {
    Box::new(move || output.read_to_end(bytes).map(drop).map_err(failed))
}

fn run(program: Program, input: &[u8]) -> Result<Vec<u8>> {
    let mut process = program.spawn()?;
    let mut reply = Vec::new();
    let (stdin, stdout) = (process.input(0), process.output(1));
    process.exchange(vec![feed(stdin, input), collect(stdout, &mut reply)])?;
    process.finish().map(|()| reply)
}

#[test]
fn full_pipes_do_not_deadlock() {
    let input = vec![b'x'; 8 << 20];
    assert!(run(shell("tee /dev/stderr"), &input).unwrap() == input);
}

#[test]
fn unread_input_is_allowed() {
    assert_eq!(run(shell("echo a"), &vec![0; 8 << 20]).unwrap(), b"a\n");
}

#[test]
fn further_descriptors_are_connected() {
    let program = shell("cat <&3 >&7; echo four >&4").inputs([3]);
    let mut process = program.outputs([4, 7]).spawn().unwrap();
    let (mut four, mut seven) = (Vec::new(), Vec::new());
    let tasks = vec![
        feed(process.input(3), b"three"),
        collect(process.output(4), &mut four),
        collect(process.output(7), &mut seven),
    ];
    process.exchange(tasks).unwrap();
    process.finish().unwrap();
    assert_eq!((&four[..], &seven[..]), (&b"four\n"[..], &b"three"[..]));
}

#[test]
fn a_failure_shows_the_status_and_the_end_of_stderr() {
    let script = "seq 100000 >&2; printf 'the end' >&2; exit 3";
    let error = run(shell(script), b"").unwrap_err();
    assert_eq!(error.message(), "it exited with status 3");
    assert!(error.hints()[0].ends_with("100000\nthe end"));
    assert!(error.hints()[0].len() < 5000);
}

#[test]
fn a_flood_of_stderr_is_no_progress() {
    let timeouts = Timeouts {
        read: Some(Duration::from_millis(50)),
        ..Timeouts::default()
    };
    let error = run(shell("yes >&2").timeouts(timeouts), b"").unwrap_err();
    assert_eq!(error.message(), "timed out: it wrote nothing for 50ms");
}

#[test]
fn a_missing_program_is_named() {
    let program = Program::new(Command::new("/no/such/program")).outputs([4, 7, 10, 40]);
    let error = run(program, b"").unwrap_err();
    assert!(
        error
            .message()
            .starts_with("cannot start: /no/such/program")
    );
}

#[test]
fn dropping_a_process_kills_its_children() {
    let mut process = shell("sleep 1000 & echo started; wait").spawn().unwrap();
    let mut lines = BufReader::new(process.output(1)).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "started");
    drop(process);
    // The pipe ends only when `sleep` no longer holds it.
    assert!(lines.next().is_none());
}
