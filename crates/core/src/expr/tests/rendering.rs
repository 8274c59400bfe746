use super::*;

#[test]
fn a_string_that_is_exactly_one_expression_takes_its_type() {
    assert_eq!(evaluate("cluster.index + 1"), json!(3));
    assert_eq!(evaluate("cluster.primary"), json!(false));
    assert_eq!(evaluate("model.images"), json!({"login": "2.4.0"}));
    assert_eq!(evaluate("[1.5, 2u, model.nothing]"), json!([1.5, 2, null]));
    assert_eq!(evaluate("type(cluster.apiServer.port) == int"), json!(true));
}

#[test]
fn anything_beside_an_expression_makes_text() {
    assert_eq!(render(" ${{ cluster.index }}"), Ok(json!(" 2")));
    assert_eq!(render("${{cluster.index}}${{true}}é${{ 2.0 }}/${{ 0.5 }}"), Ok(json!("2trueé2/0.5")));
}

#[test]
fn lists_maps_and_null_do_not_go_into_text_unasked() {
    assert_refused(render("a${{ model.images }}"), "use toJson()");
    assert_refused(render("a${{ model.nothing }}"), "null");
}

#[test]
fn a_doubled_dollar_is_a_literal_and_other_braces_are_left_alone() {
    assert_eq!(render("$${{ github.sha }}-${{ 1 }}"), Ok(json!("${{ github.sha }}-1")));
    assert_eq!(render("$${{"), Ok(json!("${{")));
    assert_eq!(render("${HOME} {{ .Values }} $$ }}"), Ok(json!("${HOME} {{ .Values }} $$ }}")));
}

#[test]
fn closing_braces_in_strings_and_maps_do_not_end_an_expression() {
    assert_eq!(render("${{{'a': {'b': 1}}}}"), Ok(json!({"a": {"b": 1}})));
    assert_eq!(evaluate(r#"'}}' + "'}}" + '\'}}' + r'\' + '''it's }}''' + '${{'"#), json!(r"}}'}}'}}\it's }}${{"));
    assert_eq!(evaluate("1 // it's {one\n + 1 // isn't it"), json!(2));
    assert_eq!(render(r#"{"a":{"b":${{ 1 }}}}"#), Ok(json!(r#"{"a":{"b":1}}"#)));
}

#[test]
fn an_unfinished_or_empty_expression_is_refused() {
    assert_refused(render("${{ cluster.name }"), "no closing `}}`; write `$${{`");
    assert_refused(render("${{ 'a }}"), "quote");
    assert_refused(render("${{ }}"), "empty");
    assert_refused(render("${{ 1 + }}"), "syntax error at 1:4");
}

#[test]
fn a_result_with_quotes_newlines_or_markers_stays_text() {
    let tricky = "\"a\": '${{ 1 }}'\n- b";
    let rendered = render(json!({"whole": "${{ model.tricky }}", "part": "<${{ model.tricky }}>"}));
    assert_eq!(rendered, Ok(json!({"whole": tricky, "part": format!("<{tricky}>")})));
}

#[test]
fn keys_are_rendered_as_text_and_may_not_collide() {
    assert_eq!(render(json!({"${{ cluster.index }}": 1, "$${{": [2]})), Ok(json!({"2": 1, "${{": [2]})));
    assert_refused(render(json!({"${{ cluster.name }}": 1, "core2": 2})), "two keys come out the same");
}

#[test]
fn an_error_gives_the_full_path_and_the_missing_key() {
    let error = render(json!({"items": [0, {"a.b/c": "x${{ model.images.shop }}"}]})).unwrap_err();
    assert_eq!(error.to_string(), r#"spec.items[1]["a.b/c"]: no such key: shop (in `model.images.shop`)"#);
    assert_eq!(error.missing_key.as_deref(), Some("shop"));
    assert_eq!(render("${{ 1 / 0 }}").unwrap_err().missing_key, None);
}

#[test]
fn an_unknown_variable_is_a_compile_error_even_where_it_is_never_reached() {
    for source in ["true || secrets.a", "clusters.map(c, c.name) + [c]", "base64", "Thing{a: 1}"] {
        let error = Template::compile(&expression(source), "f").unwrap_err();
        assert!(error.message.starts_with("unknown "), "{error}");
    }
    assert_refused(render("${{ 'a'.shout() }}"), "unknown function `shout`");
}

#[test]
fn the_string_extensions_work() {
    assert_eq!(evaluate("platform.org.domain.replace('.', '-').upperAscii()"), json!("EXAMPLE-COM"));
    assert_eq!(evaluate("'a.b.c'.replace('.', '', 1).split('.').join('+')"), json!("ab+c"));
    assert_eq!(evaluate("'%s:%d'.format([cluster.name, 'abca'.lastIndexOf('a')])"), json!("core2:3"));
    assert_eq!(evaluate("strings.quote(base64.encode(bytes('hi')))"), json!("\"aGk=\""));
    assert_refused(render("${{ 'a'.replace(1, 2) }}"), "'replace'");
}

#[test]
fn regular_expressions_match_in_both_spellings() {
    assert_eq!(evaluate(r"[cluster.name.matches(r'^\w{1,63}$'), matches('a', 'b')]"), json!([true, false]));
    assert_eq!(evaluate(r"['é'.matches('^.$'), 'a'.matches(r'\pL'), 'a'.matches('[^b]')]"), json!([true, true, true]));
    assert_refused(render("${{ 'a'.matches('(') }}"), "matches: unclosed group");
}

#[test]
fn macros_and_optionals_work() {
    assert_eq!(evaluate("clusters.filter(c, c.name != cluster.name).map(c, c.index)"), json!([1, 3]));
    assert_eq!(evaluate("clusters.map(c, c.primary, c.name)"), json!(["core1"]));
    assert_eq!(evaluate("clusters.exists_one(c, c.primary) && clusters.all(c, 'tier' in c.labels)"), json!(true));
    assert_eq!(evaluate("[0, 1].exists(n, 1 / n == 1)"), json!(true));
    assert_eq!(evaluate("has(cluster.values.size) ? 1 : cluster.values.?size.orValue(7)"), json!(7));
    assert_eq!(evaluate("cluster.labels[?'tier'].optMap(t, t + '!').orValue('')"), json!("core!"));
    assert_refused(render("${{ cluster.values.?size }}"), "orValue");
}

#[test]
fn results_with_no_json_form_are_refused() {
    assert_refused(render("${{ b'a' }}"), "convert it with string()");
    assert_refused(render("${{ 1.0 / 0.0 }}"), "finite");
    assert_refused(render("${{ {1: 'a', '1': 'b'} }}"), "same text");
    assert_eq!(evaluate("string(duration('1m'))"), json!("60s"));
}

#[test]
fn maps_are_walked_and_written_in_key_order() {
    let map = "{'e': 5, 'b': 2, 'g': 7, 'a': 1, 'd': 4, 'f': 6, 'c': 3}";
    assert_eq!(evaluate(&format!("{map}.map(k, k).join()")), json!("abcdefg"));
    assert_eq!(evaluate(&format!("{map}.filter(k, k != 'a').join()")), json!("bcdefg"));
    assert_eq!(evaluate(&format!("toJson({map})")), json!(r#"{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7}"#));
    assert_eq!(evaluate(&format!("toYaml({map})")), json!("a: 1\nb: 2\nc: 3\nd: 4\ne: 5\nf: 6\ng: 7\n"));
    assert_eq!(evaluate("cluster.apiServer.map(k, k)"), json!(["host", "port", "url"]));
    assert_refused(render("${{ [] + cluster.apiServer }}"), "map");
}

#[test]
fn an_error_about_a_map_reads_the_same_every_time() {
    for source in ["cluster + 1", "{cluster: 1}", "cluster < cluster", "cluster.all(k, model[k])", "clusters[0.5]"] {
        let first = render(expression(source)).unwrap_err();
        assert!((0..10).all(|_| render(expression(source)).unwrap_err() == first), "{first}");
    }
}

#[test]
fn yaml_output_reads_back_as_the_same_value() {
    let model = json!({"a": ["yes", "1.10", "0644", "", "x: y", "two\nlines\n", "~", " pad "], "b": {}, "c": 1.5});
    let text = render_in(&fleet(1, &model), &expression("toYaml(model)")).unwrap();
    assert_eq!(model::parse("output", text.as_str().unwrap()), Ok(model));
}

#[test]
fn a_predicate_is_bare_cel_and_must_be_a_boolean() {
    let globals = fleet(2, &json!({}));
    let holds = |source, index| Predicate::compile(source, "when")?.holds(&globals.scope(&member(index)));
    assert_eq!((holds("!cluster.primary", 1), holds("!cluster.primary", 2)), (Ok(false), Ok(true)));
    assert_refused(holds("cluster.name", 1).map(Value::from), "true or false");
    assert_refused(holds("${{ true }}", 1).map(Value::from), "bare CEL");
}

#[test]
fn compiled_values_can_be_shared_between_threads() {
    let (globals, template) = (fleet(2, &json!({})), Template::compile(&expression("cluster.index"), "f").unwrap());
    let predicate = Predicate::compile("cluster.primary", "f").unwrap();
    let scope = globals.scope(&member(2));
    let results = std::thread::scope(|s| s.spawn(|| (template.render(&scope), predicate.holds(&scope))).join());
    assert_eq!(results.unwrap(), (Ok(json!(2)), Ok(false)));
}
