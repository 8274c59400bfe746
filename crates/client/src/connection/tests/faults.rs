use std::time::Instant;

use futures::{Stream, StreamExt};

use super::*;

fn limited(config: &kube::Config, change: impl FnOnce(&mut Options)) -> Connection {
    let mut options = Options::DEFAULT;
    change(&mut options);
    build_with(config, Fence::open(), options).unwrap()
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
    let outcome = get(&limited(&config, |it| it.timeouts.connect = BRIEF)).await;
    assert_fails(outcome, Cause::Unreachable, "no connection within 100ms");
}

#[tokio::test]
async fn an_answer_that_never_starts_or_never_ends_times_out() {
    let (_server, config) =
        cluster(|request| (request.uri.path() == "/slow").then(|| unfinished(vec!["{".into()]))).await;
    assert_fails(get(&limited(&config, |it| it.timeouts.read = BRIEF)).await, Cause::Unreachable, "no answer within");
    let slow = send(&limited(&config, |it| it.timeouts.body = BRIEF), "GET", "/slow").await;
    assert_fails(slow, Cause::Unreachable, "did not finish");
}

#[tokio::test]
async fn a_write_has_a_deadline_of_its_own_that_outlasts_the_api_servers() {
    let (_server, config) = cluster(|_| None).await;
    let connection = limited(&config, |it| (it.timeouts.read, it.timeouts.write) = (BRIEF, 3 * BRIEF));
    assert_fails(send(&connection, "PATCH", "/").await, Cause::Unreachable, "no answer within 300ms");
    assert!(Timeouts::DEFAULT.write > Duration::from_secs(34));
}

#[tokio::test]
async fn a_request_that_a_graceful_goaway_turned_away_is_sent_again_whole() {
    let (server, config) = cluster(ok).await;
    server.goaways.lock().push(GoAway { last_stream: 0, reason: h2::Reason::NO_ERROR });
    let request = Request::post("/things").body(b"12345".to_vec()).unwrap();
    assert_eq!(connect(&config).client.request_text(request).await.unwrap(), "ok");
    assert_eq!(server.connections.load(SeqCst), 2);
    let [request] = &server.requests.lock()[..] else { panic!("not one request") };
    assert_eq!((request.method.as_str(), request.uri.path()), ("POST", "/things"));
    assert_eq!(request.headers["content-length"], "5");
    assert_eq!(request.headers["authorization"], format!("Bearer {TOKEN}"));
}

#[tokio::test]
async fn a_request_is_not_sent_again_if_the_server_took_it_or_failed_and_never_without_end() {
    for (last_stream, reason, connections) in
        [(1, h2::Reason::NO_ERROR, 1..=1), (0, h2::Reason::INTERNAL_ERROR, 1..=1), (0, h2::Reason::NO_ERROR, 2..=5)]
    {
        let (server, config) = cluster(ok).await;
        server.goaways.lock().extend([GoAway { last_stream, reason }; 20]);
        assert_fails(send(&connect(&config), "POST", "/").await, Cause::Unreachable, "the connection was closed");
        assert!(connections.contains(&server.connections.load(SeqCst)), "{last_stream} {reason}");
    }
}

#[tokio::test]
async fn a_patient_client_asks_a_busy_server_again() {
    let (server, config) = scripted(vec![throttle("0").unwrap(), answer(503, ""), answer(200, "ok")]).await;
    assert_eq!(get(&build_with(&config, Fence::open(), Options::PATIENT).unwrap()).await.unwrap(), "ok");
    assert_eq!(server.requests.lock().len(), 3);
}

#[tokio::test]
async fn an_oversized_answer_is_cut_off() {
    let (_server, config) = cluster(|_| Some(answer(200, "x\n".repeat(500)))).await;
    assert!(get(&limited(&config, |it| it.body_bytes = 1000)).await.is_ok());
    let cut = get(&limited(&config, |it| it.body_bytes = 999)).await;
    assert_fails(cut, Cause::TooLarge, "larger than 999 bytes");
}

#[tokio::test]
async fn a_watch_is_bounded_by_the_line_and_not_in_total_or_in_time() {
    let (_server, config) =
        cluster(|_| Some(unfinished(vec![event(500).repeat(10), "x".repeat(600), "x".repeat(600)]))).await;
    let connection =
        limited(&config, |it| (it.line_bytes, it.body_bytes, it.timeouts.body) = (1000, 1, Duration::ZERO));
    let mut events: Vec<_> = watch(&connection).await.collect().await;
    assert_fails(events.pop().unwrap(), Cause::TooLarge, "an event of a watch is larger");
    assert_eq!(events, vec![Ok(()); 10]);
}

#[tokio::test]
async fn pings_end_a_watch_whose_connection_has_gone_silent_and_the_next_request_dials_again() {
    let (server, mut config) = cluster(|_| Some(unfinished(vec![event(1)]))).await;
    let proxy = Proxy::start(server.address).await;
    config.proxy_url = Some(format!("http://{}", proxy.address).parse().unwrap());
    let connection = limited(&config, |it| (it.timeouts.ping_interval, it.timeouts.ping) = (BRIEF, 10 * BRIEF));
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
async fn of_a_huge_status_only_the_code_counts() {
    let (_server, config) = cluster(|_| {
        let causes = "{},".repeat(1 << 20);
        Some(answer(409, format!(r#"{{"status":"Failure","details":{{"causes":[{causes}{{}}]}}}}"#)))
    })
    .await;
    let Err(kube::Error::Api(status)) = connect(&config).client.apiserver_version().await else { panic!("no Status") };
    assert_eq!((status.code, status.details.is_none()), (409, true));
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
    for (method, hold) in [("GET", Duration::ZERO), ("POST", Timeouts::DEFAULT.retry_after)] {
        let connection = limited(&config, |it| it.timeouts.retry_after = hold);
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
