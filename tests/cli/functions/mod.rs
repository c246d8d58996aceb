//! Tests of the registry of built-in functions as a whole.

mod examples;
mod reference;
mod template;

use std::collections::HashMap;

use yql::functions::{Body, Function, registry};

#[test]
fn only_typed_overloads_share_a_name() {
    let mut declared: HashMap<String, Vec<&Function>> = HashMap::new();
    for function in registry::all() {
        for name in function.names {
            let same_name = declared.entry(registry::normalized(name)).or_default();
            for earlier in &*same_name {
                let are_typed = matches!(
                    (&earlier.body, &function.body),
                    (Body::Typed(_), Body::Typed(_))
                );
                let is_overload = are_typed && earlier.parameters() != function.parameters();
                assert!(is_overload, "{name} is declared twice");
            }
            same_name.push(function);
        }
    }
}

#[test]
fn every_function_has_help_and_an_example_that_uses_it() {
    for function in registry::all() {
        let (name, help) = (function.names[0], function.help.trim());
        assert!(help.ends_with('.'), "the help of {name} is no sentence");
        let uses = |query: &str| function.names.iter().any(|name| query.contains(name));
        let is_used = function.examples.iter().any(|example| uses(example.query));
        assert!(is_used, "no example of {name} uses it");
    }
}
