use chandler_core::object::failure::{MAX_DETAIL_BYTES, RAW_BODY_REASON};
use kube::core::Status;

use super::*;
use crate::classify;

fn answered(code: u16, message: &str) -> Failure {
    classify(kube::Error::Api(Status::failure(message, "Reason").with_code(code).boxed()))
}

#[test]
fn each_status_code_has_its_cause_and_keeps_the_servers_message() {
    use Cause::*;
    let codes = [400, 401, 403, 404, 409, 410, 413, 422, 429, 500, 504];
    let causes =
        [Invalid, Unauthorized, Forbidden, NotFound, Conflict, Gone, Invalid, Invalid, Throttled, Server, Server];
    for (code, cause) in codes.into_iter().zip(causes) {
        assert_eq!(answered(code, "why"), Failure { cause, detail: "why".into() });
    }
    assert_eq!(answered(503, "").to_string(), "HTTP 503 Service Unavailable");
}

#[test]
fn a_detail_is_one_bounded_line() {
    let detail = answered(500, &"é\n".repeat(100_000)).detail;
    assert!(detail.len() <= MAX_DETAIL_BYTES && !detail.contains('\n'));
}

#[test]
fn ports_times_and_versions_that_differ_between_attempts_are_left_out() {
    let webhook = answered(500, "read tcp 10.0.0.1:51234->10.0.0.2:443: reset at 2030-01-02T03:04:05.678Z");
    assert_eq!(webhook.detail, "read tcp 10.0.0.1->10.0.0.2:443: reset at <time>");
    let expired = Status::failure("too old resource version: 12 (345)", "Expired").with_code(410);
    let failure = Failure::from(&expired);
    assert_eq!(failure, Failure { cause: Cause::Gone, detail: "too old resource version".into() });
}

#[test]
fn a_token_that_is_quoted_back_is_redacted() {
    let denied = answered(403, r#"denied: "eyJhbGciOiJSUzI1NiJ9.bWFyaw.c2ln", data "ZXlKaGJHY2lPaUpTVXpJMU5pSjk=""#);
    assert_eq!(denied.detail, r#"denied: "<redacted>", data "<redacted>""#);
}

#[test]
fn neither_a_raw_body_nor_an_undecodable_value_is_quoted() {
    let page = Status::failure("<html>MARK</html>", RAW_BODY_REASON).with_code(502);
    assert_eq!(classify(kube::Error::Api(page.boxed())).detail, "HTTP 502 Bad Gateway");
    let decoding = serde_json::from_str::<u8>("\"MARK\"").unwrap_err();
    let failure = classify(kube::Error::SerdeError(decoding));
    assert_eq!((failure.cause, failure.detail.contains("MARK")), (Cause::Undecodable, false));
}

#[test]
fn a_failure_is_found_inside_the_errors_that_wrap_it() {
    let inner = Failure::new(Cause::Undecodable, "too long");
    let wrapped = kube::Error::ReadEvents(io::Error::other(kube::Error::Service(inner.clone().into())));
    assert_eq!(classify(wrapped), inner);
}

#[test]
fn a_quoted_structure_does_not_crowd_out_what_is_wrong_with_it() {
    for opening in ["{", "core.PodTemplateSpec{"] {
        let said = format!("spec.template: Invalid value: {opening}{}}}: field is immutable", "a: {}, ".repeat(5000));
        assert_eq!(Failure::new(Cause::Invalid, said).detail, "spec.template: Invalid value: field is immutable");
    }
}
