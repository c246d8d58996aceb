//! What a query can ask about its row, its files and its run.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::{maybe_null, type_or_name};
use crate::columns::{Bytes, Column};
use crate::functions::casts::{Mode, recast};
use crate::functions::elementwise::{pass_nulls, strict_kernel};
use crate::functions::rows::{MAX_STRING_BYTES, per_row};
use crate::functions::{Call, Function, RowPart, builtins, expected, scalar};
use crate::plan::{Expr, Fingerprint};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Gives the path of the table that the row comes from, or an empty string if it has none.
    "TablePath" = scalar("", |call| call.cx.row(RowPart::TablePath));
    example "TablePath() == '' FROM (SELECT 1 AS x)" => "true";

    /// Gives the last part of a table's path, by default that of the row's own table.
    "TableName" = scalar("path?, system?", table_name);
    example "TableName('logs/2024-05-06')" => "2024-05-06";

    /// Gives the row's place in its table, counting from 1, or 0 if it comes from no stored table.
    "TableRecordIndex" = scalar("", |call| call.cx.row(RowPart::RecordIndex));
    example "TableRecordIndex() FROM (SELECT 1 AS x)" => "0";

    /// Gives the whole row as a struct.
    "TableRow" = scalar("", |call| call.cx.row(RowPart::Row));
    example "TableRow() FROM (SELECT 1 AS x, 2 AS y)" => "<|x: 1, y: 2|>";

    /// Gives the whole row of a join as a struct whose members are named `table.column`.
    "JoinTableRow" = scalar("", |call| call.cx.row(RowPart::JoinedRow));
    example "JoinTableRow().`b.y` FROM (SELECT 1 AS x) AS a CROSS JOIN (SELECT 2 AS y) AS b" => "2";

    /// Gives the bytes of a file that the script names.
    "FileContent" = scalar("name", |call| Ok(Expr::string(read(call, 0)?.1)));
    example "LENGTH(FileContent('files/primes.txt'))" => "6";

    /// Gives the path of a file that the script names.
    "FilePath" = scalar("name", path_of);
    example "EndsWith(FilePath('files/primes.txt'), '/primes.txt')" => "true";

    /// Gives the path of a folder that the script names.
    "FolderPath" = scalar("name", path_of);
    example "EndsWith(FolderPath('files'), '/files')" => "true";

    /// Reads a file with one string or number on each line into a list.
    "ParseFile" = scalar("type, name", parse_file);
    example "ParseFile('Int32', 'files/primes.txt')" => "[2, 3, 5]";

    /// Gives the version of this program.
    "Version" = scalar("", |_| Ok(Expr::string(env!("CARGO_PKG_VERSION"))));
    example "Version() LIKE '%.%.%'" => "true";

    /// Gives the version of the language that the query selects. None can be selected here, so it
    /// is an empty string.
    "CurrentLanguageVersion" = scalar("", |_| Ok(Expr::string("")));
    example "LENGTH(CurrentLanguageVersion())" => "0";

    /// Gives a string of hexadecimal digits that identifies this run of the script.
    "CurrentOperationId" | "CurrentOperationSharedId" = scalar("", |call| {
        let run = call.cx.run();
        Ok(Expr::string(format!("{:016x}", Fingerprint::of((run.now, run.seed)).low_bits())))
    });
    example "LENGTH(CurrentOperationId())" => "16";

    /// Gives the user's name from the `USER` variable, or an empty string.
    "CurrentAuthenticatedUser" = scalar("", |_| {
        Ok(Expr::string(std::env::var_os("USER").unwrap_or_default().into_encoded_bytes()))
    });
    example "CurrentAuthenticatedUser() IS NULL" => "false";
};

fn table_name(call: &mut Call<'_>) -> Result<Expr> {
    if call.args.len() > 1 && !call.text(1)?.eq_ignore_ascii_case("yt") {
        return Err(Diagnostic::unsupported("a system other than `yt`"));
    }
    let path = match call.args.is_empty() {
        true => call.cx.row(RowPart::TablePath)?,
        false => maybe_null(call, 0, Type::String)?,
    };
    Ok(
        strict_kernel("TableName", [path], Type::String).run_lambdas(|input| {
            let names = per_row!(input, (path: &[u8]) -> &[u8] {
                path.rsplit_once_str("/").map_or(path, |(_, name)| name)
            });
            Ok(pass_nulls(names?, input.args))
        }),
    )
}

fn locate(call: &mut Call<'_>, index: usize) -> Result<PathBuf> {
    let name = call.text(index)?;
    call.cx.file(&name)
}

fn path_of(call: &mut Call<'_>) -> Result<Expr> {
    Ok(Expr::string(
        locate(call, 0)?.into_os_string().into_encoded_bytes(),
    ))
}

fn read(call: &mut Call<'_>, index: usize) -> Result<(PathBuf, Vec<u8>)> {
    let path = locate(call, index)?;
    let failed = |error| Diagnostic::io(&path, error);
    let metadata = path.metadata().map_err(failed)?;
    if !metadata.is_file() || metadata.len() > MAX_STRING_BYTES as u64 {
        bail!(
            "{}: expected a regular file of at most 1 GiB",
            path.display()
        );
    }
    let content = std::fs::read(&path).map_err(failed)?;
    Ok((path, content))
}

fn parse_file(call: &mut Call<'_>) -> Result<Expr> {
    let ty = type_or_name(call, 0)?;
    if !ty.is_text() && !ty.is_number() {
        return Err(expected("a string or number type", &ty));
    }
    let (path, content) = read(call, 1)?;
    let lines: Vec<_> = content.lines().collect();
    let texts = Column::from_bytes(Bytes::from_slice_values(&lines));
    let items = recast(&texts, &Type::String, &ty, Mode::Checked).or_null();
    if let Some(line) = items.validity().map(|valid| valid.leading_ones()) {
        bail!(
            "{}:{}: {:?} is not a valid {ty}",
            path.display(),
            line + 1,
            lines[line].as_bstr()
        );
    }
    Ok(Expr::constant(
        Type::list(ty),
        Value::List(items.to_values()),
    ))
}
