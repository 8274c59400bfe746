use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::expr::limits::*;

const TEN: &str = "[0,1,2,3,4,5,6,7,8,9]";

fn with_text(bytes: usize, source: &str) -> Result<Value, ExprError> {
    render_in(&fleet(1, &json!({"text": "a".repeat(bytes)})), &expression(source))
}

#[test]
fn a_long_expression_and_too_many_expressions_are_refused() {
    assert_refused(render(expression(&format!("'{}'", "a".repeat(MAX_EXPRESSION_BYTES)))), "longer than");
    assert_refused(render("${{1}}".repeat(MAX_EXPRESSIONS + 1)), "at most");
}

#[test]
fn no_kind_of_nesting_overflows_a_small_stack() {
    let shapes = [
        ("(", "1", ")"),
        ("[", "1", "]"),
        ("{1:", "1", "}"),
        ("", "1", "+1"),
        ("", "''", ".trim()"),
        ("", "''", ".replace('a','')"),
        ("true?1:", "1", ""),
        ("toJson(", "1", ").size()"),
        ("[1].map(x,", "1", ")"),
        ("[0][", "0", "]"),
    ];
    let run = move || {
        for (open, leaf, close) in shapes {
            let nested = |n: usize| render(expression(&format!("{}{leaf}{}", open.repeat(n), close.repeat(n))));
            let most = (MAX_EXPRESSION_BYTES - 8) / (open.len() + close.len());
            let first_refused = (1..most).find(|n| nested(*n).is_err()).unwrap();
            assert!(first_refused > 12, "{open}{close} stops at {first_refused}");
            assert_refused(nested(first_refused), "nests deeper");
            assert_refused(nested(most), "nests deeper");
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_long_flat_list_of_alternatives_is_not_nesting() {
    assert_eq!(evaluate(&vec!["cluster.index == 7"; 150].join(" || ")), json!(false));
}

#[test]
fn deep_values_are_refused_going_in_and_coming_out() {
    let nested = |leaf: Value, levels| (0..levels).fold(leaf, |inner, _| json!([inner]));
    assert_refused(render(nested(json!(1), MAX_VALUE_DEPTH + 1)), "nest deeper");
    assert_refused(render(nested(expression("[[1]]"), MAX_VALUE_DEPTH - 1)), "nest deeper");
    assert_refused(render(expression(&format!("[1]{}", ".map(x, [[[[[[[[[[x]]]]]]]]]])".repeat(12)))), "nest deeper");
    let deepest = fleet(1, &nested(json!(1), MAX_VALUE_DEPTH));
    assert!(render_in(&deepest, &expression("toYaml(model)")).is_ok());
}

#[test]
fn nested_loops_run_out_even_when_their_errors_are_swallowed() {
    let loops = format!("{}true{}", format!("{TEN}.all(x, ").repeat(12), ")".repeat(12));
    assert_refused(render(expression(&format!("{loops} || true"))), "costs more");
}

#[test]
fn values_cannot_double_without_end() {
    assert_refused(render(expression(&format!("['abcdefgh']{}", ".map(s, s + s + s + s)".repeat(20)))), "limit");
    assert_refused(render(expression(&format!("[[1]]{}", ".map(l, l + l + l + l)".repeat(20)))), "costs more");
    assert_refused(render(expression(&format!("[1]{}", ".map(l, [l, l, l, l])".repeat(20)))), "costs more");
}

#[test]
fn methods_that_multiply_their_input_are_refused_before_they_run() {
    assert_refused(with_text(100_000, "model.text.replace('', model.text)"), "larger than");
    assert_refused(with_text(100_000, "model.text.split('').join(model.text)"), "larger than");
    assert_refused(with_text(2_000_000, "model.text.split('')"), "costs more");
    assert_refused(with_text(500_000, "(model.text + model.text).indexOf(model.text + 'b')"), "costs more");
    assert_eq!(with_text(100_000, "model.text.replace('a', model.text, 1).size()"), Ok(json!(199_999)));
}

#[test]
fn regular_expressions_are_bounded() {
    assert_refused(with_text(1, "model.text.matches('((a{100}){100}){100}')"), "too complex");
    assert_refused(with_text(1, &format!("'a'.matches(r'(?i){}')", r"\p{Any}".repeat(100))), "costs more");
    assert_refused(with_text(2_000, "'a'.matches(model.text)"), "longer than");
    assert_refused(with_text(100_000, "model.text.matches('(a{50}){50}b')"), "costs more");
}

#[test]
fn output_and_cost_are_counted_over_a_whole_template() {
    let globals = fleet(1, &json!({"text": "a".repeat(900_000)}));
    let repeated = |source, times| render_in(&globals, &Value::from(vec![expression(source); times]));
    assert!(repeated("model.text", 2).is_ok());
    assert_refused(repeated("model.text", 3), "larger than");
    assert_refused(repeated("model.text == ''", 100), "costs more");
}

#[test]
fn a_fleet_of_a_thousand_can_be_listed_filtered_and_written_out() {
    let globals = fleet(1000, &json!({}));
    let peers = "clusters.filter(c, c.name != cluster.name && c.name.matches('^core[0-9]+$'))\
                 .map(c, {'name': c.name, 'address': '%s:%d'.format([c.apiServer.host, c.apiServer.port])})";
    assert_eq!(render_in(&globals, &expression(peers)).unwrap().as_array().unwrap().len(), 999);
    assert!(render_in(&globals, &expression("toYaml(clusters)")).is_ok());
}

#[test]
fn looking_into_a_large_map_costs_nothing_for_its_size() {
    let entries = (0..100_000).map(|n| (format!("core{n}"), json!({"id": n})));
    let globals = fleet(1, &json!({"by": Value::Object(entries.collect())}));
    let lookup = expression("cluster.name in model.by && has(model.by.core1) ? model.by[cluster.name].id : 0");
    assert_eq!(render_in(&globals, &Value::from(vec![lookup; 50])), Ok(json!(vec![2; 50])));
}

#[test]
fn an_error_is_bounded_whatever_it_is_about() {
    let value = json!({"k".repeat(50_000): expression("model[model.text]")});
    let error = render_in(&fleet(1, &json!({"text": "a\n".repeat(50_000)})), &value).unwrap_err().to_string();
    assert!(error.len() < 700 && !error.contains('\n'), "{error}");
}

fn fragments() -> impl Strategy<Value = String> {
    let fragments =
        "${{ $${{ }} { } ' \" ''' \\ r b // \n ( ) [ ] . , ? : + - ! é 1 0x 1e999 cluster .name has( .map(c,";
    let fragment = prop::sample::select(fragments.split(' ').collect::<Vec<_>>());
    prop::collection::vec(fragment, 0..14).prop_map(|parts| parts.concat())
}

fn well_formed() -> impl Strategy<Value = String> {
    let leaves = "0 -1 9223372036854775807 -9223372036854775808 1u 0.5 '' 'é%s' b'a' null true [] cluster clusters \
                  platform cluster.name duration('1h') timestamp('9999-12-31T23:59:59Z') optional.none()";
    let forms = "(A+B) (A-B) (A*B) (A/B) (A%B) (A<B) (A==B) -(A) (A||B) (A)[B] (A)[?B] (A).name (A).primary [A,B] {A:B} \
                 (A).map(c,c) (A).filter(c,B) (A).substring(B) (A).charAt(B) (A).indexOf('',B) (A).split('',B) \
                 (A).format([B]) (A).join(B) (A).matches(B) int(A) string(A) size(A) toYaml(A) (true?A:B)";
    let pick = |words: &'static str| prop::sample::select(words.split_whitespace().collect::<Vec<_>>());
    pick(leaves).prop_map(String::from).prop_recursive(3, 8, 2, move |inner| {
        let fill = |(form, a, b): (&str, String, String)| {
            form.chars()
                .scan(' ', |last, c| Some((std::mem::replace(last, c), c)))
                .map(|pair| match pair {
                    (last, 'A') if !last.is_alphabetic() => a.clone(),
                    (_, 'B') => b.clone(),
                    (_, c) => c.to_string(),
                })
                .collect::<String>()
        };
        (pick(forms), inner.clone(), inner).prop_map(fill)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_renders_or_is_refused_with_its_field(text in fragments(), noise in any::<String>()) {
        for text in [format!("${{{{{text}}}}}"), format!("${{{{{noise}}}}}"), text] {
            prop_assert!(render(text).err().is_none_or(|error| error.field == "spec"));
        }
    }

    #[test]
    fn escaping_every_marker_gives_the_text_back(text in fragments()) {
        prop_assert_eq!(render(text.replace("${{", "$${{")), Ok(Value::from(text)));
    }

    #[test]
    fn any_expression_has_one_outcome_which_the_primary_changes_only_if_it_is_read(source in well_formed()) {
        let template = Template::compile(&expression(&source), "spec").unwrap();
        let under = |primary: usize| {
            let mut members = [member(1), member(2)];
            members.iter_mut().for_each(|member| member["primary"] = (member["index"] == primary).into());
            let platform = json!({"name": "acme", "primaryCluster": format!("core{primary}")});
            template.render(&Globals::new(&platform, &json!({}), &members).scope(&members[0]))
        };
        prop_assert_eq!(under(1), under(1));
        prop_assert!(template.reads().primary || under(1) == under(2));
    }
}
