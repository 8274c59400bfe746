//! Reads a label selector as `kubectl --selector` takes it. kube can only print one. Pure.

use chandler_api::{Operator, Requirement, Selector, is_label_key, is_label_value};

/// The error names the part that is wrong.
pub fn parse(text: &str) -> Result<Selector, String> {
    let mut is_in_list = false;
    let terms = text.split(|c| {
        is_in_list = (is_in_list || c == '(') && c != ')';
        c == ',' && !is_in_list
    });
    let requirements = terms.map(str::trim).filter(|term| !term.is_empty()).map(requirement);
    Ok(Selector { match_expressions: requirements.collect::<Result<_, _>>()?, ..Selector::default() })
}

fn requirement(term: &str) -> Result<Requirement, String> {
    let unreadable = || format!("`{term}` is not a requirement");
    let (is_negated, rest) = term.strip_prefix('!').map_or((false, term), |rest| (true, rest.trim_start()));
    let (key, rest) = rest.split_at(rest.find(|c: char| c.is_whitespace() || "=!(".contains(c)).unwrap_or(rest.len()));
    let rest = rest.trim_start();
    let list = |word| Some(rest.strip_prefix(word)?.trim_start().strip_prefix('(')?.strip_suffix(')')?.split(','));
    let (operator, values) = if rest.is_empty() {
        (if is_negated { Operator::DoesNotExist } else { Operator::Exists }, Vec::new())
    } else if is_negated {
        return Err(unreadable());
    } else if let Some(value) = rest.strip_prefix("!=") {
        (Operator::NotIn, vec![value])
    } else if let Some(value) = rest.strip_prefix("==").or(rest.strip_prefix('=')) {
        (Operator::In, vec![value])
    } else if let Some(values) = list("in") {
        (Operator::In, values.collect())
    } else {
        (Operator::NotIn, list("notin").ok_or_else(unreadable)?.collect())
    };
    if !is_label_key(key) {
        return Err(format!("`{term}` does not begin with a label's key"));
    }
    let values: Vec<_> = values.into_iter().map(|value| value.trim().to_owned()).collect();
    match values.iter().find(|value| !is_label_value(value)) {
        Some(value) => Err(format!("`{value}` is not a label's value")),
        None => Ok(Requirement { key: key.to_owned(), operator, values }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_is_read_with_any_spacing() {
        for (given, read) in [
            ("env=prod", "env in (prod)"),
            (" env == prod ,", "env in (prod)"),
            ("env!=prod,example.com/gpu", "env notin (prod),example.com/gpu"),
            ("env in(a, b) , ! edge,in notin ( in )", "env in (a,b),!edge,in notin (in)"),
            ("env=", "env in ()"),
            ("", ""),
        ] {
            assert_eq!(parse(given).unwrap().to_string(), read);
        }
    }

    #[test]
    fn the_part_that_is_wrong_is_named() {
        for (given, part) in [
            ("tier=edge, env prod", "`env prod`"),
            ("env=prod tier=edge", "`prod tier=edge`"),
            ("env in (a, b", "`env in (a, b`"),
            ("env: prod", "`env: prod`"),
            ("!env=prod", "`!env=prod`"),
            ("=prod", "`=prod`"),
            ("é!", "`é!`"),
        ] {
            assert!(parse(given).unwrap_err().starts_with(part), "{given}");
        }
    }
}
