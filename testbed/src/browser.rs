//! A real Chromium, driven through chromedriver. It resolves no name, so it reaches loopback only.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    eventually,
    http::Http,
    port::Port,
    process::{self, Process, scratch_dir},
};

const FLAGS: [&str; 10] = [
    "--headless=new",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-component-update",
    "--hide-scrollbars",
    // The OpenID provider has a CA of its own.
    "--ignore-certificate-errors",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1280,900",
];
/// How WebDriver names a reference to an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Browser {
    http: Http,
    session: String,
    _driver: (Process, Port, TempDir),
}

impl Browser {
    /// Needs `chromedriver` on `PATH`, which Debian has in chromium-driver.
    pub async fn start() -> Self {
        let (dir, port) = (scratch_dir("browser"), Port::reserve());
        let mut command = process::command(Path::new("chromedriver"));
        command.arg(format!("--port={}", port.address.port()));
        let driver = Process::spawn(&mut command, dir.path().join("log"));
        let session = format!("http://{}", port.address);
        let mut browser = Self { http: Http::plain(), session, _driver: (driver, port, dir) };
        eventually("chromedriver answers", async || browser.try_call("GET", "status", Value::Null).await).await;
        // With a pipe, Chromium ends when its driver does.
        let flags = [&FLAGS[..], &["--remote-debugging-pipe"]].concat();
        let wanted = json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let started = browser.call("session", json!({ "capabilities": { "alwaysMatch": wanted } })).await;
        browser.session += &format!("/session/{}", started["sessionId"].as_str().expect("a session has an id"));
        browser
    }

    async fn try_call(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let request = http::Request::builder().method(method).uri(format!("{}/{path}", self.session));
        let response = self.http.send(request.body(body.into())?).await?;
        let value = serde_json::from_slice::<Value>(response.body())?["value"].take();
        ensure!(response.status().is_success(), "{path}: {}", value["message"]);
        Ok(value)
    }

    async fn call(&self, path: &str, body: Value) -> Value {
        self.try_call("POST", path, body).await.unwrap_or_else(|error| panic!("{error:#}"))
    }

    pub async fn open(&self, url: &str) {
        self.call("url", json!({ "url": url })).await;
    }

    /// The browser's own button.
    pub async fn back(&self) {
        self.call("back", json!({})).await;
    }

    /// Also one that scripts cannot read.
    pub async fn cookie(&self, name: &str) -> Value {
        self.try_call("GET", &format!("cookie/{name}"), Value::Null).await.unwrap_or_default()
    }

    /// For the page that is open.
    pub async fn set_cookie(&self, name: &str, value: &str) {
        self.call("cookie", json!({ "cookie": { "name": name, "value": value } })).await;
    }

    /// What a script returns, or its promise resolves to.
    pub async fn eval(&self, script: &str) -> Value {
        self.call("execute/sync", json!({ "script": script, "args": [] })).await
    }

    /// Waits until what a person sees in the element has all these phrases, and returns it with its spaces squeezed.
    pub async fn shows(&self, selector: &str, phrases: &[&str]) -> String {
        let script = "return (document.querySelector(arguments[0]) ?? {}).innerText";
        eventually(&format!("{selector} shows {phrases:?}"), async || {
            let text = self.try_call("POST", "execute/sync", json!({ "script": script, "args": [selector] })).await?;
            let text = text.as_str().context("there is none")?.split_whitespace().collect::<Vec<_>>().join(" ");
            ensure!(phrases.iter().all(|phrase| text.contains(phrase)), "it shows: {text}");
            Ok(text)
        })
        .await
    }

    /// A live page may replace an element at any time, so this finds it again until the action has worked.
    async fn act(&self, xpath: &str, action: &str, body: Value) {
        eventually(&format!("{xpath} takes a {action}"), async || {
            let found = self.try_call("POST", "element", json!({ "using": "xpath", "value": xpath })).await?;
            let element = found[ELEMENT].as_str().context("no element")?;
            self.try_call("POST", &format!("element/{element}/{action}"), body.clone()).await
        })
        .await;
    }

    /// Clicks the first link or button with exactly this text.
    pub async fn click(&self, text: &str) {
        self.act(&format!("(//a|//button)[normalize-space()='{text}']"), "click", json!({})).await;
    }

    /// Types into the field of this name.
    pub async fn type_into(&self, name: &str, text: &str) {
        self.act(&format!("//*[@name='{name}']"), "value", json!({ "text": text })).await;
    }

    /// Presses keys by their WebDriver codes.
    pub async fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({ "type": it, "value": key })));
        let keyboard = json!({ "type": "key", "id": "keys", "actions": strokes.collect::<Vec<_>>() });
        self.call("actions", json!({ "actions": [keyboard] })).await;
    }

    async fn devtools(&self, command: &str, params: Value) -> Value {
        self.call("goog/cdp/execute", json!({ "cmd": command, "params": params })).await
    }

    /// `scheme` is `light` or `dark`.
    pub async fn emulate(&self, scheme: &str, width: u64, height: u64) {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        self.devtools("Emulation.setEmulatedMedia", json!({ "features": features })).await;
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", metrics).await;
    }

    /// The whole page, as a PNG.
    pub async fn screenshot(&self, scheme: &str, width: u64) -> Vec<u8> {
        self.emulate(scheme, width, 100).await;
        let height = self.eval("return document.documentElement.scrollHeight").await;
        self.emulate(scheme, width, height.as_u64().expect("a height")).await;
        let shot = self.devtools("Page.captureScreenshot", json!({})).await;
        BASE64_STANDARD.decode(shot["data"].as_str().expect("an image")).expect("base64")
    }

    /// The scripts that failed, and the requests that were refused, since this was last asked.
    pub async fn errors(&self) -> Vec<String> {
        let log = self.call("se/log", json!({ "type": "browser" })).await;
        log.as_array().into_iter().flatten().map(|entry| entry["message"].to_string()).collect()
    }
}
