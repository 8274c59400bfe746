use std::time::Instant;

use futures::{Stream, StreamExt};

use super::*;
use crate::classify;

fn limited(config: &kube::Config, limits: Limits) -> Connection {
    build_with(config, Fence::open(), limits).unwrap()
}

fn event(padding: usize) -> String {
    format!("{}\n", json!({"type": "ADDED", "object": {"padding": "x".repeat(padding)}}))
}

fn throttle(retry_after: &'static str) -> Option<Answer> {
    let mut answer = answer(429, r#"{"kind":"Status","status":"Failure","message":"slow down","code":429}"#);
    answer.headers_mut().insert("retry-after", HeaderValue::from_static(retry_after));
    Some(answer)
}

async fn watch(connection: &Connection) -> impl Stream<Item = Result<(), Failure>> + Unpin {
    let request = Request::get("/api/v1/secrets?&watch=true&timeoutSeconds=290").body(Vec::new()).unwrap();
    let events = connection.client.request_events::<Value>(request).await.unwrap();
    Box::pin(events.map(|event| event.map(drop).map_err(classify)))
}

#[tokio::test]
async fn a_server_that_accepts_and_never_shakes_hands_times_out() {
    let (_listener, address) = listen().await;
    let config = token_config(address, &Authority::new("ca"), json!({}));
    let outcome = get(&limited(&config, Limits { connect: BRIEF, ..LIMITS })).await;
    assert_fails(outcome, Cause::Unreachable, "no connection within 100ms");
}

#[tokio::test]
async fn an_answer_that_never_starts_or_never_ends_times_out() {
    let (_server, config) =
        cluster(|request| (request.uri.path() == "/slow").then(|| unfinished(vec!["{".into()]))).await;
    assert_fails(
        get(&limited(&config, Limits { headers: BRIEF, ..LIMITS })).await,
        Cause::Unreachable,
        "no answer within",
    );
    let slow = send(&limited(&config, Limits { body: BRIEF, ..LIMITS }), "GET", "/slow").await;
    assert_fails(slow, Cause::Unreachable, "did not finish");
}

#[tokio::test]
async fn an_oversized_answer_is_cut_off() {
    let (_server, config) = cluster(|_| Some(answer(200, "x\n".repeat(500)))).await;
    assert!(get(&limited(&config, Limits { body_bytes: 1000, ..LIMITS })).await.is_ok());
    let cut = get(&limited(&config, Limits { body_bytes: 999, ..LIMITS })).await;
    assert_fails(cut, Cause::Undecodable, "larger than 999 bytes");
}

#[tokio::test]
async fn a_watch_is_bounded_by_the_line_and_not_in_total_or_in_time() {
    let (_server, config) =
        cluster(|_| Some(unfinished(vec![event(500).repeat(10), "x".repeat(600), "x".repeat(600)]))).await;
    let connection = limited(&config, Limits { line_bytes: 1000, body_bytes: 1, body: Duration::ZERO, ..LIMITS });
    let mut events: Vec<_> = watch(&connection).await.collect().await;
    assert_fails(events.pop().unwrap(), Cause::Undecodable, "an event of a watch is larger");
    assert_eq!(events, vec![Ok(()); 10]);
}

#[tokio::test]
async fn pings_end_a_watch_whose_connection_has_gone_silent_and_the_next_request_dials_again() {
    let (server, mut config) = cluster(|_| Some(unfinished(vec![event(1)]))).await;
    let proxy = Proxy::start(server.address).await;
    config.proxy_url = Some(format!("http://{}", proxy.address).parse().unwrap());
    let connection = limited(&config, Limits { ping_interval: BRIEF, ping_timeout: 10 * BRIEF, ..LIMITS });
    let mut events = watch(&connection).await;
    assert_eq!(events.next().await, Some(Ok(())));
    proxy.silent.store(true, SeqCst);
    assert_fails(events.next().await.unwrap(), Cause::Unreachable, "stopped answering");

    proxy.silent.store(false, SeqCst);
    assert_eq!(watch(&connection).await.next().await, Some(Ok(())));
    assert_eq!(server.connections.load(SeqCst), 2);
}

#[tokio::test]
async fn an_error_is_not_retried_and_its_raw_body_is_not_passed_on() {
    let (server, config) = cluster(|request| match request.uri.path() {
        "/page" => Some(answer(503, "<html>MARK</html>")),
        "/json" => Some(answer(404, r#"{"message": "MARK"}"#)),
        _ => Some(answer(302, "MARK")),
    })
    .await;
    let connection = connect(&config);
    let failure = |cause, detail: &str| Err(Failure { cause, detail: detail.into() });
    assert_eq!(send(&connection, "GET", "/page").await, failure(Cause::Server, "HTTP 503 Service Unavailable"));
    assert_eq!(send(&connection, "GET", "/json").await, failure(Cause::NotFound, "HTTP 404 Not Found"));
    assert_fails(get(&connection).await, Cause::Undecodable, "HTTP 302 Found");
    assert_eq!(server.requests.lock().len(), 3);
}

#[tokio::test]
async fn a_status_reaches_the_caller_whole_but_for_our_own_token() {
    let (_server, config) = cluster(|_| {
        let status = json!({"status": "Failure", "reason": "AlreadyExists", "message": format!("no, {TOKEN}")});
        Some(answer(409, status.to_string()))
    })
    .await;
    let Err(kube::Error::Api(status)) = connect(&config).client.apiserver_version().await else { panic!("no Status") };
    assert!(status.is_already_exists());
    assert_eq!((status.code, status.message.as_str()), (409, "no, <redacted>"));
}

#[tokio::test]
async fn after_a_429_requests_fail_locally_in_the_same_words() {
    let (server, config) = cluster(|_| throttle("32")).await;
    let connection = connect(&config);
    let first = get(&connection).await;
    assert_eq!(send(&connection.clone(), "PATCH", "/other").await, first);
    assert_fails(first, Cause::Throttled, "slow down");
    assert_eq!(server.requests.lock().len(), 1);
}

#[tokio::test]
async fn a_429_holds_requests_back_no_longer_than_it_asks_or_than_the_cap() {
    let (server, config) =
        cluster(|request| throttle(if request.method == "GET" { "99999999999999" } else { "0" })).await;
    for (method, hold) in [("GET", Duration::ZERO), ("POST", LIMITS.hold)] {
        let connection = limited(&config, Limits { hold, ..LIMITS });
        for _ in 0..2 {
            assert_fails(send(&connection, method, "/").await, Cause::Throttled, "slow down");
        }
    }
    assert_eq!(server.requests.lock().len(), 4);
}

#[tokio::test]
async fn a_closed_fence_stops_writes_before_they_are_sent_and_lets_reads_through() {
    let (server, config) = cluster(ok).await;
    let fence = Fence::closed();
    let connection = build(&config, fence.clone()).unwrap();
    for method in ["POST", "PUT", "PATCH", "DELETE"] {
        assert_fails(send(&connection, method, "/").await, Cause::Fenced, "does not lead");
    }
    assert_eq!(server.connections.load(SeqCst), 0);
    assert!(get(&connection).await.is_ok());
    fence.extend(Instant::now() + Duration::from_secs(3600));
    assert!(send(&connection, "PATCH", "/").await.is_ok());
}

#[tokio::test]
async fn a_write_that_is_still_dialling_is_given_up_when_the_fence_closes() {
    let (listener, address) = listen().await;
    let fence = Fence::open();
    let connection = build(&token_config(address, &Authority::new("ca"), json!({})), fence.clone()).unwrap();
    let close_once_dialled = async {
        let dialled = listener.accept().await;
        fence.close();
        dialled
    };
    let (outcome, _dialled) = tokio::join!(send(&connection, "PATCH", "/"), close_once_dialled);
    assert_fails(outcome, Cause::Fenced, "does not lead");
}
