//! Spells types as YQL does, in a form that parses back.

use std::fmt::{self, Display, Formatter};

use super::{Member, NAMED_TYPES, Parameter, Signature, Type};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "Decimal({precision},{scale})"),
            Self::Optional(inner) => write!(f, "{inner}?"),
            Self::List(item) => write!(f, "List<{item}>"),
            Self::Stream(item) => write!(f, "Stream<{item}>"),
            Self::Tuple(items) => write!(f, "Tuple<{}>", Commas(items)),
            Self::Struct(members) => write!(f, "Struct<{}>", Commas(members)),
            Self::Dict(key, payload) if **payload == Self::Void => write!(f, "Set<{key}>"),
            Self::Dict(key, payload) => write!(f, "Dict<{key},{payload}>"),
            Self::Variant(underlying) => match &**underlying {
                Self::Struct(members) if members.iter().all(|m| m.ty == Self::Void) => {
                    let names: Vec<_> = members.iter().map(|m| Quoted(&m.name)).collect();
                    write!(f, "Enum<{}>", Commas(&names))
                }
                Self::Struct(members) => write!(f, "Variant<{}>", Commas(members)),
                other => write!(f, "Variant<{}>", Commas(&other.parts())),
            },
            Self::Tagged(inner, tag) => write!(f, "Tagged<{inner},{}>", Quoted(tag)),
            Self::Resource(tag) => write!(f, "Resource<{}>", Quoted(tag)),
            Self::Callable(signature) => write!(f, "Callable<{signature}>"),
            word => {
                let named = NAMED_TYPES.iter().find(|(_, ty)| ty == word);
                f.write_str(named.ok_or(fmt::Error)?.0)
            }
        }
    }
}

impl Display for Member {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", Quoted(&self.name), self.ty)
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let first_optional = self.parameters.len().saturating_sub(self.optional);
        let (required, optional) = self.parameters.split_at(first_optional);
        write!(f, "({}", Commas(required))?;
        if !optional.is_empty() {
            let comma = if required.is_empty() { "" } else { "," };
            write!(f, "{comma}[{}]", Commas(optional))?;
        }
        write!(f, ")->{}", self.result)
    }
}

impl Display for Parameter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            write!(f, "{}:", Quoted(name))?;
        }
        let flags = if self.auto_map { "{Flags:AutoMap}" } else { "" };
        write!(f, "{}{flags}", self.ty)
    }
}

struct Commas<'a, T>(&'a [T]);

impl<T: Display> Display for Commas<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("'")?;
        for character in self.0.chars() {
            match character {
                '\'' | '\\' => write!(f, "\\{character}")?,
                _ if character.is_ascii_control() => write!(f, "\\x{:02X}", character as u32)?,
                _ => write!(f, "{character}")?,
            }
        }
        f.write_str("'")
    }
}
