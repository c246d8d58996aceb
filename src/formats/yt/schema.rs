//! A table's schema as YTsaurus spells it, and back.

use crate::columns::Direction;
use crate::formats::yson::{Map, Node, Options, Token};
use crate::types::{Member, NAMED_TYPES, Type, decimal};
use crate::{Diagnostic, Result, bail};

#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// Each with its direction, if it is a key. The keys come first.
    pub columns: Vec<(Member, Option<Direction>)>,
    /// Whether rows may have no other columns.
    pub is_strict: bool,
    pub has_unique_keys: bool,
}

impl Schema {
    pub fn of(node: Node) -> Result<Self> {
        let (attributes, columns) = node.split();
        let columns = columns.into_list(|column| Options::read(column, read_column))?;
        if !columns.is_sorted_by_key(|(_, direction)| direction.is_none()) {
            bail!("the columns with a sort_order must come first");
        }
        Options::read(Node::Map(attributes), |options| {
            Ok(Self {
                is_strict: options.flag("strict")?.unwrap_or(true),
                has_unique_keys: options.is_on("unique_keys")?,
                columns,
            })
        })
    }

    pub fn to_node(&self) -> Node {
        let column = |(Member { name, ty }, direction): &(Member, Option<Direction>)| {
            let is_required = !ty.is_nullable() || ty.required().is_nullable();
            let always = [
                ("name", (&**name).into()),
                ("required", (is_required && *ty != Type::Null).into()),
                ("type", (*simple_name(ty.required())).into()),
                ("type_v3", spell(ty)),
            ];
            Node::map(
                always
                    .into_iter()
                    .chain(direction.map(|d| ("sort_order", direction_name(d).into()))),
            )
        };
        let attributes = [
            ("strict", self.is_strict),
            ("unique_keys", self.has_unique_keys),
        ];
        let attributes =
            Map::from_iter(attributes.map(|(name, value)| (name.into(), value.into())));
        Node::Attributed(
            attributes,
            Node::list(self.columns.iter().map(column)).into(),
        )
    }
}

pub fn direction_name(direction: Direction) -> &'static str {
    match direction {
        Direction::Ascending => "ascending",
        Direction::Descending => "descending",
    }
}

pub fn read_direction(options: &mut Options) -> Result<Option<Direction>> {
    options.take("sort_order", |node| {
        let is_it = |direction: &Direction| node == direction_name(*direction).into();
        let found = [Direction::Ascending, Direction::Descending]
            .into_iter()
            .find(is_it);
        found.ok_or_else(|| node.is_not("ascending or descending"))
    })
}

fn read_column(options: &mut Options) -> Result<(Member, Option<Direction>)> {
    let name = options.require("name", Node::into_string)?;
    // They concern only how a cluster lays the column out.
    options.discard(&["group", "lock", "max_inline_hunk_size"]);
    let mut read_type = || {
        let (simple, is_required) = (options.take("type", read)?, options.is_on("required")?);
        match (options.take("type_v3", read)?, simple) {
            (Some(ty), _) => Ok(ty),
            (None, Some(ty)) if is_required || matches!(ty, Type::Null | Type::Void) => Ok(ty),
            (None, Some(ty)) => Ok(ty.optional()),
            (None, None) => Err(Diagnostic::invalid("`type` is missing")),
        }
    };
    let ty = read_type().map_err(|error| error.context(format_args!("column `{name}`")))?;
    Ok((Member::new(name, ty), read_direction(options)?))
}

fn read(node: Node) -> Result<Type> {
    if let Node::Scalar(Token::String(_)) = node {
        return named(&node.into_string()?);
    }
    Options::read(node, |options| {
        let members = |node: Node| {
            let member = |own: &mut Options| {
                Ok(Member::new(
                    own.require("name", Node::into_string)?,
                    own.require("type", read)?,
                ))
            };
            let members = node.into_list(|node| Options::read(node, member))?;
            let names: hashbrown::HashSet<_> = members.iter().map(|member| &member.name).collect();
            match names.len() == members.len() {
                true => Ok(Type::structure(members.clone())),
                false => Err(Diagnostic::invalid("two members have one name")),
            }
        };
        let elements = |node: Node| {
            node.into_list(|node| Options::read(node, |own| own.require("type", read)))
                .map(Type::tuple)
        };
        let digits =
            |most| move |node: Node| crate::config::io::number(&node.into_text()?, 0..=most);
        Ok(match &*options.require("type_name", Node::into_string)? {
            "optional" => options.require("item", read)?.optional(),
            "list" => Type::list(options.require("item", read)?),
            "dict" => Type::dict(
                options.require("key", read)?,
                options.require("value", read)?,
            ),
            "struct" => options.require("members", members)?,
            "tuple" => options.require("elements", elements)?,
            "variant" => Type::Variant(match options.take("members", members)? {
                Some(named) => named.into(),
                None => options.require("elements", elements)?.into(),
            }),
            "tagged" => Type::Tagged(
                options.require("item", read)?.into(),
                options.require("tag", Node::into_string)?.into(),
            ),
            "decimal" => {
                let precision = options
                    .require("precision", digits(decimal::MAX_PRECISION))?
                    .max(1);
                let scale = options.require("scale", digits(precision))?;
                Type::Decimal { precision, scale }
            }
            name => named(name)?,
        })
    })
}

fn named(name: &str) -> Result<Type> {
    let storable = NAMED_TYPES.iter().map(|(_, ty)| ty);
    let mut storable = storable.filter(|ty| ty.is_data() || matches!(ty, Type::Null | Type::Void));
    let unknown = Diagnostic::invalid(format!("unknown type `{name}`"))
        .suggest(name, storable.clone().map(primitive_name));
    match name {
        "boolean" => Ok(Type::Bool),
        "any" => Ok(Type::Yson),
        _ => storable
            .find(|ty| primitive_name(ty) == name)
            .cloned()
            .ok_or(unknown),
    }
}

fn spell(ty: &Type) -> Node {
    let composite = |name: &str, rest: Vec<(&str, Node)>| {
        Node::map([("type_name", name.into())].into_iter().chain(rest))
    };
    let fields = |ty: &Type| match ty {
        Type::Struct(members) => {
            let member =
                |own: &Member| Node::map([("name", (&*own.name).into()), ("type", spell(&own.ty))]);
            ("members", Node::list(members.iter().map(member)))
        }
        _ => (
            "elements",
            Node::list(
                ty.parts()
                    .into_iter()
                    .map(|part| Node::map([("type", spell(part))])),
            ),
        ),
    };
    match ty {
        Type::Optional(item) => composite("optional", vec![("item", spell(item))]),
        Type::List(item) | Type::Stream(item) => composite("list", vec![("item", spell(item))]),
        Type::EmptyList => spell(&Type::list(Type::Null)),
        Type::Dict(key, value) => {
            composite("dict", vec![("key", spell(key)), ("value", spell(value))])
        }
        Type::EmptyDict => spell(&Type::dict(Type::Null, Type::Null)),
        Type::Struct(_) => composite("struct", vec![fields(ty)]),
        Type::Tuple(_) => composite("tuple", vec![fields(ty)]),
        Type::Variant(cases) => composite("variant", vec![fields(cases)]),
        Type::Tagged(item, tag) => composite(
            "tagged",
            vec![("tag", (&**tag).into()), ("item", spell(item))],
        ),
        &Type::Decimal { precision, scale } => composite(
            "decimal",
            vec![
                ("precision", u64::from(precision).into()),
                ("scale", u64::from(scale).into()),
            ],
        ),
        _ => (*primitive_name(ty)).into(),
    }
}

fn primitive_name(ty: &Type) -> String {
    match ty {
        Type::JsonDocument => "json".into(),
        _ => ty.to_string().to_lowercase().replace("tz", "tz_"),
    }
}

/// What the older `type` field calls it.
fn simple_name(ty: &Type) -> String {
    match ty.untagged() {
        Type::Bool => "boolean".into(),
        Type::Decimal { .. } => "string".into(),
        ty if (ty.is_data() && *ty != Type::Yson) || matches!(ty, Type::Null | Type::Void) => {
            primitive_name(ty)
        }
        _ => "any".into(),
    }
}
