//! The types of ClickHouse, and the YQL type that holds each.

use std::fmt;

use crate::types::calendar::{Kind, Temporal, Unit};
use crate::types::text::Scanner;
use crate::types::{Member, Type, decimal};
use crate::{Diagnostic, Result, bail};

const DEEPEST: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum WireType {
    /// One that YQL has as it is.
    Plain(Type),
    /// With the number of digits of a second.
    DateTime64(u8),
    FixedString(usize),
    Nullable(Box<WireType>),
    Array(Box<WireType>),
    /// Either every element has a name, or none has.
    Tuple(Vec<WireColumn>),
    Map(Box<[WireType; 2]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WireColumn {
    pub name: String,
    pub ty: WireType,
}

/// Reads `a UInt64, b Nullable(String)`.
pub fn parse_structure(text: &str) -> Result<Vec<WireColumn>> {
    let columns = whole(text, |scanner| elements(scanner, 0))?;
    let mut names = hashbrown::HashSet::new();
    match columns
        .iter()
        .any(|column| column.name.is_empty() || !names.insert(column.name.clone()))
    {
        true => bail!("each column in `{text}` needs a name of its own, and then a type"),
        false => Ok(columns),
    }
}

impl WireType {
    pub fn parse(text: &str) -> Result<Self> {
        whole(text, |scanner| read(scanner, 0))
    }

    /// Nothing for a type that ClickHouse has no like of.
    pub fn of(ty: &Type) -> Option<Self> {
        let element = |name: &str, ty| {
            Some(WireColumn {
                name: name.into(),
                ty: Self::of(ty)?,
            })
        };
        Some(match ty.untagged() {
            Type::Null => Self::Nullable(Self::Plain(Type::String).into()),
            Type::Optional(inner) => match Self::of(inner)? {
                nullable @ Self::Nullable(_) => nullable,
                other => Self::Nullable(other.into()),
            },
            Type::List(item) | Type::Stream(item) => Self::Array(Self::of(item)?.into()),
            Type::EmptyList => Self::Array(Self::Plain(Type::String).into()),
            Type::Dict(key, payload) => Self::Map([Self::of(key)?, Self::of(payload)?].into()),
            Type::Tuple(items) => Self::Tuple(
                items
                    .iter()
                    .map(|ty| element("", ty))
                    .collect::<Option<_>>()?,
            ),
            Type::Struct(members) => Self::Tuple(
                members
                    .iter()
                    .map(|own| element(&own.name, &own.ty))
                    .collect::<Option<_>>()?,
            ),
            Type::Timestamp | Type::Timestamp64 => Self::DateTime64(6),
            Type::Datetime64 => Self::DateTime64(0),
            Type::Utf8 | Type::Json | Type::JsonDocument | Type::Yson => Self::Plain(Type::String),
            ty if Temporal::of(ty).is_some_and(|time| time.kind != Kind::Utc) || !ty.is_data() => {
                return None;
            }
            ty => Self::Plain(ty.clone()),
        })
    }

    pub fn to_type(&self) -> Type {
        self.with_parts(Self::to_type)
    }

    /// The same with NULL allowed at every depth, so that a cast to it drops no item unseen.
    pub fn to_lenient_type(&self) -> Type {
        self.with_parts(Self::to_lenient_type).or_null()
    }

    fn with_parts(&self, part: fn(&Self) -> Type) -> Type {
        match self {
            Self::Plain(ty) => ty.clone(),
            Self::DateTime64(_) => Type::Timestamp64,
            Self::FixedString(_) => Type::String,
            Self::Nullable(inner) => part(inner).or_null(),
            Self::Array(item) => Type::list(part(item)),
            Self::Map(parts) => Type::dict(parts[0].to_type(), part(&parts[1])),
            Self::Tuple(elements) if is_named(elements) => Type::structure(
                elements
                    .iter()
                    .map(|own| Member::new(&*own.name, part(&own.ty))),
            ),
            Self::Tuple(elements) => Type::tuple(elements.iter().map(|own| part(&own.ty))),
        }
    }

    /// How many fields it takes in a line of CSV.
    pub(super) fn csv_width(&self) -> usize {
        match self {
            Self::Tuple(elements) => elements.iter().map(|own| own.ty.csv_width()).sum(),
            _ => 1,
        }
    }
}

pub(super) fn is_named(elements: &[WireColumn]) -> bool {
    elements.first().is_some_and(|first| !first.name.is_empty())
}

/// The ticks of a DateTime64, which drop any finer part.
pub(super) fn to_ticks(count: i128, unit: Unit, digits: u8) -> i128 {
    (count * i128::from(unit.micros()) * 1000).div_euclid(decimal::power_of_ten(9 - digits))
}

fn whole<T>(text: &str, read: impl FnOnce(&mut Scanner<'_>) -> Result<T>) -> Result<T> {
    let mut scanner = Scanner(text.as_bytes());
    let parsed = read(&mut scanner).and_then(|parsed| match scanner.0.trim_ascii() {
        [] => Ok(parsed),
        rest => bail!("unexpected `{}`", String::from_utf8_lossy(rest)),
    });
    parsed.map_err(|error| error.context(format_args!("in `{text}`")))
}

fn take(scanner: &mut Scanner<'_>, byte: u8) -> bool {
    super::parse::symbol(scanner, byte).is_some()
}

fn expect(scanner: &mut Scanner<'_>, byte: u8) -> Result<()> {
    match take(scanner, byte) {
        true => Ok(()),
        false => bail!("expected `{}`", char::from(byte)),
    }
}

/// A name, a number, or text in any quotes.
fn word(scanner: &mut Scanner<'_>) -> String {
    scanner.take_while(u8::is_ascii_whitespace);
    let word = match scanner.any_of(b"`\"'") {
        Some(quote) => {
            (
                scanner.take_while(|&byte| byte != quote),
                scanner.any_of(&[quote]),
            )
                .0
        }
        None => scanner
            .take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()),
    };
    String::from_utf8_lossy(word).into()
}

fn elements(scanner: &mut Scanner<'_>, depth: usize) -> Result<Vec<WireColumn>> {
    let mut elements = Vec::new();
    loop {
        let before = scanner.0;
        let mut name = word(scanner);
        if !scanner
            .0
            .trim_ascii_start()
            .first()
            .is_some_and(u8::is_ascii_alphabetic)
        {
            (scanner.0, name) = (before, String::new());
        }
        elements.push(WireColumn {
            name,
            ty: read(scanner, depth + 1)?,
        });
        if !take(scanner, b',') {
            return Ok(elements);
        }
    }
}

fn read(scanner: &mut Scanner<'_>, depth: usize) -> Result<WireType> {
    if depth > DEEPEST {
        bail!("types nest more than {DEEPEST} deep");
    }
    let name = word(scanner);
    let (lower, has_arguments) = (name.to_ascii_lowercase(), take(scanner, b'('));
    let number = |scanner: &mut Scanner<'_>, range| {
        crate::config::io::number::<usize>(&word(scanner), range)
    };
    let decimal = |precision: usize, scale: usize| {
        WireType::Plain(Type::Decimal {
            precision: precision as u8,
            scale: scale as u8,
        })
    };
    let ty = match (&*lower, has_arguments) {
        ("nullable", true) => WireType::Nullable(read(scanner, depth + 1)?.into()),
        ("lowcardinality", true) => read(scanner, depth + 1)?,
        ("array", true) => WireType::Array(read(scanner, depth + 1)?.into()),
        ("map", true) => WireType::Map(
            [
                read(scanner, depth + 1)?,
                expect(scanner, b',').and_then(|()| read(scanner, depth + 1))?,
            ]
            .into(),
        ),
        ("tuple", true) => {
            let elements = elements(scanner, depth)?;
            let names: hashbrown::HashSet<_> = elements.iter().map(|own| &own.name).collect();
            if elements.iter().any(|own| !own.name.is_empty())
                && (names.len() < elements.len() || names.contains(&String::new()))
            {
                bail!("the elements of a tuple need different names, or none");
            }
            WireType::Tuple(elements.clone())
        }
        ("fixedstring", true) => WireType::FixedString(number(scanner, 1..=1 << 24)?),
        ("decimal", true) => {
            let precision = number(scanner, 1..=decimal::MAX_PRECISION.into())?;
            decimal(
                precision,
                if take(scanner, b',') {
                    number(scanner, 0..=precision)?
                } else {
                    0
                },
            )
        }
        ("decimal32", true) => decimal(9, number(scanner, 0..=9)?),
        ("decimal64", true) => decimal(18, number(scanner, 0..=18)?),
        ("decimal128", true) => decimal(35, number(scanner, 0..=35)?),
        ("datetime", true) => check_zone(scanner).map(|()| WireType::Plain(Type::Datetime))?,
        ("datetime64", true) => {
            let digits = number(scanner, 0..=9)? as u8;
            take(scanner, b',')
                .then(|| check_zone(scanner))
                .transpose()
                .map(|_| WireType::DateTime64(digits))?
        }
        ("datetime64", false) => WireType::DateTime64(3),
        ("float32", false) => WireType::Plain(Type::Float),
        ("float64", false) => WireType::Plain(Type::Double),
        ("boolean", false) => WireType::Plain(Type::Bool),
        _ if name.is_empty() => bail!("expected a type"),
        _ => match Type::named(&name)
            .filter(|ty| ty.is_data() && !has_arguments)
            .as_ref()
            .and_then(WireType::of)
        {
            Some(ty) => ty,
            None => return Err(Diagnostic::unsupported(format_args!("the type `{name}`"))),
        },
    };
    has_arguments.then(|| expect(scanner, b')')).transpose()?;
    Ok(if take(scanner, b'?') {
        WireType::Nullable(ty.into())
    } else {
        ty
    })
}

fn check_zone(scanner: &mut Scanner<'_>) -> Result<()> {
    match &*word(scanner) {
        "UTC" | "Etc/UTC" | "GMT" => Ok(()),
        zone => Err(Diagnostic::unsupported(format_args!(
            "the time zone `{zone}`"
        ))),
    }
}

impl fmt::Display for WireType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(Type::Float) => f.write_str("Float32"),
            Self::Plain(Type::Double) => f.write_str("Float64"),
            Self::Plain(Type::Datetime) => f.write_str("DateTime"),
            Self::Plain(Type::Uuid) => f.write_str("UUID"),
            Self::Plain(ty) => f.write_str(&ty.to_string().replace("Uint", "UInt")),
            Self::DateTime64(digits) => write!(f, "DateTime64({digits})"),
            Self::FixedString(length) => write!(f, "FixedString({length})"),
            Self::Nullable(inner) => write!(f, "Nullable({inner})"),
            Self::Array(item) => write!(f, "Array({item})"),
            Self::Map(parts) => write!(f, "Map({}, {})", parts[0], parts[1]),
            Self::Tuple(elements) => {
                let each: Vec<_> = elements
                    .iter()
                    .map(|own| format!("{} {}", own.name, own.ty).trim_start().to_owned())
                    .collect();
                write!(f, "Tuple({})", each.join(", "))
            }
        }
    }
}
