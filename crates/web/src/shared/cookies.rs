//! The view's two cookies.

use axum::response::Response;
use http::{HeaderMap, HeaderValue, header};

/// Names a session, or says that its owner has signed out.
pub const SESSION: &str = "chandler-session";
/// Ties a sign-in to the browser that began it.
pub const BROWSER: &str = "chandler-browser";

pub struct Cookies {
    /// With `__Host-`, no other host of the domain can set them.
    prefix: &'static str,
    secure: &'static str,
}

impl Cookies {
    pub fn new(origin: &str) -> Self {
        match origin.starts_with("https:") {
            true => Self { prefix: "__Host-", secure: "; Secure" },
            false => Self { prefix: "", secure: "" },
        }
    }

    pub fn get<'a>(&self, headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
        let lines = headers.get_all(header::COOKIE).iter().map(HeaderValue::as_bytes);
        // Another program's cookie need not be text.
        let mut pairs =
            lines.flat_map(|line| line.split(|byte| *byte == b';')).filter_map(|it| str::from_utf8(it).ok());
        pairs.find_map(|pair| pair.trim().strip_prefix(self.prefix)?.strip_prefix(name)?.strip_prefix('='))
    }

    /// It lasts until the browser is closed. With `Strict`, it would not come along on the way back from the provider.
    pub fn set(&self, mut response: Response, name: &str, value: &str) -> Response {
        let line = format!("{}{name}={value}; Path=/; HttpOnly; SameSite=Lax{}", self.prefix, self.secure);
        if let Ok(line) = HeaderValue::try_from(line) {
            response.headers_mut().append(header::SET_COOKIE, line);
        }
        response
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn over_https_only_a_cookie_that_this_host_has_set_counts() {
        let cookies = Cookies::new("https://fleet.example.com");
        let set = cookies.set(Response::default(), SESSION, "own");
        let expected = "__Host-chandler-session=own; Path=/; HttpOnly; SameSite=Lax; Secure";
        assert_eq!(set.headers()[header::SET_COOKIE], expected);
        let line = HeaderValue::from_bytes(b"other=\xe9; chandler-session=planted; __Host-chandler-session=own");
        let headers = HeaderMap::from_iter([(header::COOKIE, line.unwrap())]);
        assert_eq!(cookies.get(&headers, SESSION), Some("own"));
    }
}
