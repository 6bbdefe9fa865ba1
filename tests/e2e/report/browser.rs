//! Works a page in headless Chromium as a reader would: with the browser's own clicks, keys and touches.
//!
//! It speaks the DevTools protocol over a pipe, in which each message is JSON that ends with a NUL.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rocpd_tests::needs;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    // Back then loads the page anew and restores its controls, which is the case that goes wrong.
    "--disable-features=BackForwardCache",
    "--remote-debugging-pipe",
    "about:blank",
];
/// Generous, as it only has to turn a hang into a failure.
const TIMEOUT: Duration = Duration::from_secs(120);
/// The codes by which the browser knows the keys that edit or move.
const KEY_CODES: [(&str, u32); 8] = [
    ("Enter", 13),
    ("Escape", 27),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
];

/// A place in the window.
pub type Point = [f64; 2];

/// Scripts that it runs have the helpers of `probe.js`. Any error or fetch of the page fails the test.
pub struct Browser<'a> {
    sandbox: &'a Sandbox,
    chromium: Child,
    messages: Receiver<Value>,
    last_id: u64,
    session: Option<Value>,
    has_loaded: bool,
}

impl<'a> Browser<'a> {
    /// `None` if the test has to be skipped.
    pub fn open(sandbox: &'a Sandbox, page: &str) -> Option<Self> {
        let mut command = Command::new("sh");
        // Chromium takes the pipe as descriptors 3 and 4, and does not start as root with its sandbox.
        let script = r#"[ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox; exec "$@" 3<&0 4>&1 >/dev/null"#;
        command.args(["-c", script, "sh"]).arg(needs::program("chromium")?).args(FLAGS);
        command.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
        command.env("HOME", sandbox.path("home")).stderr(Stdio::null());
        let mut chromium = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ((sender, messages), pipe) = (channel(), BufReader::new(chromium.stdout.take().unwrap()));
        std::thread::spawn(move || {
            let mut messages = pipe.split(0).map_while(|bytes| serde_json::from_slice(&bytes.ok()?).ok());
            messages.try_for_each(|message| sender.send(message))
        });

        let mut browser = Self { sandbox, chromium, messages, last_id: 0, session: None, has_loaded: false };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        browser.call("Page.enable", json!({}));
        browser.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": include_str!("probe.js")}));
        browser.resize(1300);
        browser.visit(page);
        Some(browser)
    }

    pub fn visit(&mut self, page: &str) {
        self.load("Page.navigate", json!({"url": format!("file://{}", self.sandbox.path(page).display())}));
    }

    pub fn back(&mut self) {
        let history = self.call("Page.getNavigationHistory", json!({}));
        let previous = &history["entries"][history["currentIndex"].as_u64().unwrap() as usize - 1];
        self.load("Page.navigateToHistoryEntry", json!({"entryId": previous["id"]}));
    }

    pub fn resize(&mut self, width: u32) {
        let metrics = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// The value of an expression, once the page has drawn what came before.
    #[track_caller]
    pub fn get(&mut self, expression: &str) -> Value {
        let expression = format!("settle().then(async () => ({{ value: await ({expression}), problems }}))");
        let request = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", request);
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {}", answer["exceptionDetails"]);
        assert_eq!(answer["result"]["value"]["problems"], json!([]));
        answer["result"]["value"]["value"].take()
    }

    /// The texts of the visible elements that match, one to a line.
    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        self.get(&format!("texts({}).join('\\n')", json!(selector))).as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn point(&mut self, expression: &str) -> Point {
        serde_json::from_value(self.get(expression)).unwrap()
    }

    /// Scrolls to the first visible element that matches and has `text`, and clicks its middle.
    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let point = self.point(&format!("middleOf(one({}, {}))", json!(selector), json!(text)));
        self.click_at(point, 1);
    }

    pub fn click_at(&mut self, point: Point, clicks: u32) {
        self.hover(point);
        for count in 1..=clicks {
            self.mouse("mousePressed", point, 1, count);
            self.mouse("mouseReleased", point, 0, count);
        }
    }

    pub fn hover(&mut self, [x, y]: Point) {
        self.call("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": x, "y": y}));
    }

    pub fn drag(&mut self, from: Point, to: Point) {
        self.hover(from);
        self.mouse("mousePressed", from, 1, 1);
        self.mouse("mouseMoved", to, 1, 0);
        self.mouse("mouseReleased", to, 0, 1);
    }

    pub fn press(&mut self, keys: &[&str]) {
        for key in keys {
            let code = KEY_CODES.iter().find(|(name, _)| name == key).map_or(0, |&(_, code)| code);
            for kind in ["keyDown", "keyUp"] {
                let text = if *key == "Enter" { "\r" } else { "" };
                let event = json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
                self.call("Input.dispatchKeyEvent", event);
            }
        }
    }

    /// Replaces what a field holds, as pasting does.
    #[track_caller]
    pub fn paste(&mut self, selector: &str, text: &str) {
        let point = self.point(&format!("middleOf(one({}))", json!(selector)));
        self.click_at(point, 3);
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Puts fingers down at the first of `positions`, moves them through the others, and lifts them.
    pub fn touch(&mut self, positions: &[&[Point]]) {
        self.call("Emulation.setTouchEmulationEnabled", json!({"enabled": true, "maxTouchPoints": 2}));
        for (place, fingers) in positions.iter().enumerate() {
            let points: Value =
                (0..).zip(*fingers).map(|(id, [x, y])| json!({"id": id, "x": x, "y": y})).collect();
            let kind = if place == 0 { "touchStart" } else { "touchMove" };
            self.call("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points}));
        }
        self.call("Input.dispatchTouchEvent", json!({"type": "touchEnd", "touchPoints": []}));
    }

    fn mouse(&mut self, kind: &str, [x, y]: Point, buttons: u32, count: u32) {
        let event =
            json!({"type": kind, "x": x, "y": y, "button": "left", "buttons": buttons, "clickCount": count});
        self.call("Input.dispatchMouseEvent", event);
    }

    fn load(&mut self, method: &str, parameters: Value) {
        self.has_loaded = false;
        self.call(method, parameters);
        while !self.has_loaded {
            self.receive();
        }
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.send(method, parameters).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    fn send(&mut self, method: &str, parameters: Value) -> std::io::Result<()> {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.chromium.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes())
    }

    fn receive(&mut self) -> Value {
        let message = self.messages.recv_timeout(TIMEOUT).expect("Chromium does not answer");
        self.has_loaded |= message["method"] == "Page.loadEventFired";
        message
    }
}

/// A browser that is killed leaves helpers behind that still write to its profile.
impl Drop for Browser<'_> {
    fn drop(&mut self) {
        self.session = None;
        let _ = self.send("Browser.close", json!({}));
        while self.messages.recv_timeout(TIMEOUT).is_ok() {}
        let _ = self.chromium.kill();
        let _ = self.chromium.wait();
    }
}
