//! `chandler ui` as a process of its own.

use std::path::Path;

use tempfile::TempDir;

use crate::{
    eventually,
    http::Http,
    process::{self, Process, scratch_dir},
};

/// It is killed on drop.
pub struct WebView {
    /// As it was printed, with the token.
    pub url: String,
    /// `http://` and its address.
    pub origin: String,
    _process: (Process, TempDir),
}

impl WebView {
    pub async fn start(binary: impl AsRef<Path>, kubeconfig: &str) -> Self {
        let dir = scratch_dir("ui");
        let mut command = process::command(binary.as_ref());
        command.args(["ui", "--no-open"]).env("KUBECONFIG", process::write(dir.path().join("kubeconfig"), kubeconfig));
        let mut process = Process::spawn(&mut command, dir.path().join("log"));
        let url = eventually("its first line is printed", async || {
            process.assert_running();
            Some(process.log().split_once('\n')?.0.to_owned())
        })
        .await;
        let origin = url.split_once("/?").unwrap_or_else(|| panic!("{url} is no URL with a token")).0.to_owned();
        Self { url, origin, _process: (process, dir) }
    }

    /// The URL of a page, with the token.
    pub fn page(&self, path: &str) -> String {
        format!("{}{}{path}", self.origin, self.root())
    }

    /// What the path of every link begins with.
    pub fn root(&self) -> String {
        format!("/{}", self.url.rsplit('=').next().unwrap_or_default())
    }

    /// A request with no more than these headers.
    pub async fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> http::Response<String> {
        let request = http::Request::builder().method(method).uri(format!("{}{path}", self.origin));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let answer = Http::plain().send(request.body(body.to_owned().into()).expect("a valid request")).await;
        answer.expect("the view answers").map(|body| String::from_utf8_lossy(&body).into_owned())
    }
}
