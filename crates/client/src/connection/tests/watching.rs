//! A `Watch` on the whole stack of layers.

use chandler_core::json::ObjectExt;

use super::*;
use crate::watch::{Event, Watch};

fn object(name: &str, version: u32) -> Value {
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name, "resourceVersion": version.to_string() } })
}

fn page(names: &[&str], metadata: Value) -> String {
    json!({ "metadata": metadata, "items": names.iter().map(|name| object(name, 2)).collect::<Vec<_>>() }).to_string()
}

fn last_page(names: &[&str]) -> String {
    page(names, json!({ "resourceVersion": "5" }))
}

fn line(type_: &str, object: Value) -> String {
    format!(r#"{{"type":"{type_}","object":{object}}}"#) + "\n"
}

fn status(code: u16) -> String {
    line("ERROR", json!({ "status": "Failure", "code": code, "message": "no" }))
}

/// What a watch makes of these answers up to its first failure, and the query of each request.
async fn follow(adjust: fn(Watch) -> Watch, answers: Vec<String>) -> (Vec<String>, Failure, Vec<String>) {
    let (server, config) = scripted(answers.into_iter().map(|text| answer(200, text)).collect()).await;
    let secrets = kube::core::Request::new("/api/v1/secrets");
    let (mut watch, mut events) = (adjust(Watch::new(&connect(&config), secrets, true).labels("ours")), Vec::new());
    let failure = loop {
        events.push(match watch.next().await {
            Event::Init => "init".to_owned(),
            Event::InitApply(object) => object.name().to_owned(),
            Event::InitDone => "done".to_owned(),
            Event::Apply(object) => format!("+{}", object.name()),
            Event::Delete(object) => format!("-{}", object.name()),
            Event::Failed(failure) => break failure,
            Event::Recovered => panic!("it had not failed"),
        });
    };
    let queries = server.requests.lock().iter().map(|it| it.uri.query().unwrap().to_owned()).collect();
    (events, failure, queries)
}

#[track_caller]
fn assert_queries(queries: &[String], expected: &[&str]) {
    assert_eq!(queries.len(), expected.len(), "{queries:?}");
    for (query, part) in queries.iter().zip(expected) {
        assert!(query.contains(part) && query.contains("labelSelector=ours"), "{query} lacks {part}");
    }
}

#[tokio::test]
async fn every_page_is_listed_each_watch_goes_on_from_the_last_version_and_an_expired_one_lists_again() {
    let answers = vec![
        page(&["a"], json!({ "resourceVersion": "5", "continue": "more" })),
        page(&[], json!({ "resourceVersion": "5", "continue": "yet-more" })),
        page(&["b"], json!({ "resourceVersion": "5", "continue": "" })),
        line("ADDED", object("c", 6)) + "\n" + &line("DELETED", object("a", 7)) + r#"{"type":"ADDED","obj"#,
        line("BOOKMARK", object("", 9)),
        status(410),
        last_page(&["d"]),
        status(500),
    ];
    let (events, failure, queries) = follow(|it| it, answers).await;
    assert_eq!(events, ["init", "a", "b", "done", "+c", "-a", "init", "d", "done"]);
    assert_eq!(failure.cause, Cause::Server);
    let watches = ["resourceVersion=5", "resourceVersion=7", "resourceVersion=9"];
    assert_queries(
        &queries,
        &[["limit", "continue=more", "continue=yet-more"].as_slice(), &watches, &["limit", watches[0]]].concat(),
    );
}

#[tokio::test]
async fn an_answer_that_has_no_version_or_is_no_list_or_event_is_a_failure() {
    for answer in [page(&["a"], json!({})), object("a", 5).to_string(), "[]".to_owned()] {
        let (events, failure, _) = follow(|it| it, vec![answer]).await;
        assert_eq!((events.join(" ").as_str(), failure.cause), ("init", Cause::Undecodable));
    }
    for answer in [line("ADDED", json!({ "metadata": { "name": "a" } })), "<html>\n".to_owned()] {
        let (events, failure, _) = follow(|it| it, vec![last_page(&[]), answer]).await;
        assert_eq!((events.join(" ").as_str(), failure.cause), ("init done", Cause::Undecodable));
    }
}

#[tokio::test]
async fn a_list_is_given_up_after_a_hundred_empty_pages_but_not_after_as_many_full_ones() {
    let pages = |names| vec![page(names, json!({ "continue": "more" })); 110];
    let (events, failure, queries) = follow(|it| it, [pages(&["a"]), pages(&[])].concat()).await;
    assert_eq!(failure.cause, Cause::EndlessList);
    assert_eq!(failure.detail, "the list does not end after 110 objects and 101 empty pages");
    assert_eq!((events.len(), queries.len()), (1 + 110, 110 + 101));
}

#[tokio::test]
async fn a_page_that_is_too_large_as_text_or_once_parsed_is_asked_for_in_smaller_pages() {
    let long = last_page(&[&"x".repeat(Options::DEFAULT.page_bytes)]);
    // Each of these objects would fit alone.
    let intricate = format!(r#"{{"parts":[{}0]}}"#, r#"{"a":0},"#.repeat(80_000));
    let intricate =
        format!(r#"{{"metadata":{{"resourceVersion":"5"}},"items":[{intricate},{intricate},{intricate}]}}"#);
    let (events, _, queries) = follow(|it| it, vec![long, intricate, last_page(&["a"]), status(500)]).await;
    assert_eq!(events, ["init", "init", "init", "a", "done"]);
    assert_queries(&queries, &["limit=200", "limit=40", "limit=8", "watch=true"]);
}

#[tokio::test]
async fn a_watch_of_changes_reads_one_page_and_shows_none_of_it() {
    let first = page(&["a"], json!({ "resourceVersion": "5", "continue": "more" }));
    let (events, _, queries) =
        follow(Watch::changes_only, vec![first, line("DELETED", object("a", 6)) + &status(500)]).await;
    assert_eq!(events, ["init", "done", "-a"]);
    assert_queries(&queries, &["limit=1", "resourceVersion=5"]);
}

#[tokio::test]
async fn a_page_with_a_large_field_beside_its_items_is_refused() {
    let page =
        |parts| json!({ "metadata": { "resourceVersion": "5" }, "items": [object("a", 2)], "x": vec![[0]; parts] });
    let (events, failure, _) = follow(|it| it, vec![page(20_000).to_string(), status(500)]).await;
    assert_eq!((events.join(" ").as_str(), failure.cause), ("init", Cause::Undecodable));
    let large = "x".repeat(100_000);
    for (page, name) in [(page(10).to_string(), "a"), (last_page(&[&large]), &large)] {
        assert_eq!(follow(|it| it, vec![page, status(500)]).await.0, ["init", name, "done"]);
    }
}

#[tokio::test]
async fn a_line_may_be_large_only_if_its_object_is_read_within_the_budget() {
    let mut large = object("a", 6);
    large["x"] = "x".repeat(1 << 20).into();
    let type_last = format!(r#"{{"object":{large},"type":"ADDED"}}"#) + "\n";
    for refused in [type_last, line("BOOKMARK", large.clone()), line("ERROR", large.clone())] {
        let (events, failure, _) = follow(|it| it, vec![last_page(&[]), refused + &status(500)]).await;
        assert_eq!((events.join(" ").as_str(), failure.cause), ("init done", Cause::TooLarge));
    }
    let lines = ["ADDED", "MODIFIED", "DELETED"].map(|type_| line(type_, large.clone())).concat();
    let (events, ..) = follow(|it| it, vec![last_page(&[]), lines + &status(500)]).await;
    assert_eq!(events, ["init", "done", "+a", "+a", "-a"]);
}

#[tokio::test]
async fn a_bookmark_without_a_version_leads_to_a_new_list() {
    let bookmark = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "resourceVersion": "" } });
    let answers = vec![last_page(&["a"]), line("BOOKMARK", bookmark), last_page(&[]), status(500)];
    let (events, _, queries) = follow(|it| it, answers).await;
    assert_eq!(events, ["init", "a", "done", "init", "done"]);
    assert_queries(&queries, &["limit", "resourceVersion=5", "limit", "resourceVersion=5"]);
}

#[tokio::test]
async fn an_event_that_is_cut_short_before_the_next_is_a_failure() {
    let lines = [r#"{"type":"DELETED","object":{"#, "\n", &line("ADDED", object("b", 7)), &status(500)].concat();
    let (events, failure, _) = follow(|it| it, vec![last_page(&["a"]), lines]).await;
    assert_eq!(events, ["init", "a", "done"]);
    assert_fails(Err::<(), _>(failure), Cause::Undecodable, "cut short");
}
