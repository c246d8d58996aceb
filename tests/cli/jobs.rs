//! map, reduce and map-reduce.

use crate::sandbox::Sandbox;

#[test]
fn mappers_cover_all_rows_in_order() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 1000);
    let rows = sandbox.shell("yql read t").success();
    for format in ["yson", "json", "jsonl", "arrow"] {
        sandbox.prints(&format!("yql map cat --src t --dst {format} --job-count 3 --format {format}; yql read {format}"), rows.trim_end());
    }
    let starts = "yql map 'echo job=$YT_JOB_INDEX,$YT_START_ROW_INDEX' --src t --dst j --job-count 2 --format dsv; yql read j --format dsv";
    sandbox.prints(starts, "job=0,0\njob=1,500");
}

#[test]
fn rows_go_to_outputs_by_descriptor_or_by_switch() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 1);
    let outputs = "--src t --dst a --dst b --dst c";
    let read = "for t in a b c; do yql read $t; done";
    let yson = r#"'echo "{x=1};<table_index=2>#;{x=3}"; echo "{x=2}" >&4' --format yson"#;
    let jsonl = r#"'printf "%s\n" {\"x\":1} "{\"\$value\":null,\"\$attributes\":{\"table_index\":2}}" {\"x\":3}; echo {\"x\":2} >&4'"#;
    for script in [yson, jsonl] {
        sandbox.prints(
            &format!("yql map {script} {outputs}; {read}"),
            "{\"x\":1}\n{\"x\":2}\n{\"x\":3}",
        );
    }
    sandbox
        .shell(&format!(
            "yql map 'echo \"<table_index=3>#;\"' {outputs} --format yson"
        ))
        .failure(1, "from 0 to 2");
    let echoed = "yql map cat --src t --dst a --format yson --spec '{job_io={control_attributes={enable_row_index=%true}}}'";
    sandbox
        .shell(echoed)
        .failure(1, "`row_index` is only for input");
}

#[test]
fn the_job_s_switch_overrides_the_control_attribute() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 1);
    let count = |sources: &str, format: &str, spec: &str| {
        format!(
            "yql map 'echo n=$(grep -c table_index)' --src {sources} --dst o --input-format '{format}' --output-format dsv --spec '{{{spec}}}'; yql read o --format dsv"
        )
    };
    let on = "job_io={control_attributes={enable_table_index=%true}}";
    sandbox.prints(&count("t", "json", ""), "n=0");
    sandbox.prints(&count("t t", "json", ""), "n=2");
    sandbox.prints(&count("t", "json", on), "n=1");
    sandbox.prints(
        &count(
            "t t",
            "json",
            &format!("{on};mapper={{enable_input_table_index=%false}}"),
        ),
        "n=0",
    );
    sandbox.prints(&count("t t", "dsv", on), "n=0");
    sandbox.prints(&count("t t", "<enable_table_index=%true>dsv", ""), "n=2");
}

#[test]
fn a_failed_job_shows_its_stderr_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 10);
    let script = "cat; if [ $YT_JOB_INDEX = 1 ]; then echo broken >&2; exit 3; fi";
    let outcome = sandbox.run(&[
        "map",
        script,
        "--src",
        "t",
        "--dst",
        "t",
        "--job-count",
        "2",
    ]);
    outcome.failure(1, "job 1 of the mapper: it exited with status 3");
    outcome.failure(1, "broken");
    sandbox.prints("yql get //t/@row_count", "10");
}

#[test]
fn a_reducer_gets_whole_keys_in_order() {
    let sandbox = Sandbox::new();
    sandbox.shell("echo '{a=1};{a=2}' | yql write '<sorted_by=[a]>x' --format yson; echo '{a=2;b=y}' | yql write '<sorted_by=[a]>y' --format yson").success();
    let spec = "{job_io={control_attributes={enable_key_switch=%true;enable_row_index=%true}}}";
    let reduce = format!(
        "yql reduce \"cat > $PWD/seen\" --src x y --dst o --reduce-by a --format '<format=text>yson' --spec '{spec}'; tr -d '\"\n' < seen"
    );
    sandbox.prints(&reduce, "<table_index=0;>#;<row_index=0;>#;{a=1;};<key_switch=%true;>#;{a=2;};<table_index=1;>#;<row_index=0;>#;{a=2;b=y;};");
    sandbox.numbers("t", 700);
    sandbox
        .shell("yql reduce cat --src t --dst o --reduce-by k")
        .failure(1, "not sorted by k");
}

#[test]
fn map_reduce_sorts_for_itself() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 700);
    sandbox.put("count.sh", r#"uniq -c | awk '{print $2 "\tcount=" $1}'"#);
    let flags =
        "--src t --dst o --reduce-by k --format dsv --spec '{map_job_count=3;reduce_job_count=3}'";
    sandbox.shell(&format!("yql map-reduce --mapper 'cut -f2' --reducer 'sh count.sh' --reduce-file //count.sh {flags}")).success();
    sandbox.gives(
        "SELECT COUNT(*), MIN(count), MAX(count) FROM o",
        "7,100,100",
    );
}
