//! The command line, tested by running the built binary.

mod agreement;
mod bootstrap;
mod check;
mod control;
mod diff;
mod discovered;
mod init;
mod input;
mod proxies;
mod render;
mod status;
mod validate;

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::{Cluster, Manifests, NAMESPACE, Output, eventually};

use crate::support::*;

const SCENARIOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scenarios");

/// An empty folder in which the binary runs, with no kubeconfig and no environment.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(testbed::scratch_dir("desk"))
    }

    /// With `facts.yaml` for the scenarios.
    fn with_facts() -> Self {
        let desk = Self::new();
        let cluster = |index, name| json!({ "index": index, "endpoint": { "url": format!("https://{name}.example.com:6443"), "key": "value" } });
        let clusters =
            json!({ "core1": cluster(1, "core1"), "core2": cluster(2, "core2"), "edge1": cluster(7, "edge1") });
        let acme = json!({ "clusters": clusters, "holders": { "runner": "core2" } });
        desk.write("facts.yaml", json!({ "caBundle": ca_bundle(), "platforms": { "acme": acme } }).to_string());
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Returns the whole path.
    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.path(name).to_str().unwrap().to_owned()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The arguments are split at spaces, and `@` stands for the scenarios' folder.
    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args.split_whitespace().map(|arg| arg.replace('@', SCENARIOS)));
        command.env_clear().envs(testbed::no_clouds()).env("HOME", self.0.path()).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, args: &str) -> Output {
        self.pipe("", args)
    }

    fn pipe(&self, input: &str, args: &str) -> Output {
        let mut child = self.command(args).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output { status: output.status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Every file below a folder, by its path within it.
    fn tree(&self, folder: &str) -> BTreeMap<String, String> {
        fn walk(root: &Path, folder: &Path, files: &mut BTreeMap<String, String>) {
            for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    walk(root, &path, files);
                } else {
                    let name = path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
                    files.insert(name, fs::read_to_string(path).unwrap());
                }
            }
        }
        let mut files = BTreeMap::new();
        walk(&self.path(folder), &self.path(folder), &mut files);
        files
    }

    /// One object of a rendered file.
    fn object(&self, file: &str, kind: &str, name: &str) -> Value {
        let mut objects = self.read(file).objects().into_iter();
        objects.find(|it| it["kind"] == kind && it["metadata"]["name"] == name).unwrap_or_else(|| panic!("no {name}"))
    }
}

/// Runs the binary as an admin of this cluster. The arguments are split at spaces.
async fn chandler(cluster: &Cluster, args: &str) -> Output {
    cluster.run(BINARY, &args.split_whitespace().collect::<Vec<_>>()).await
}

/// As [`chandler`], on a terminal at which this line is typed. Both streams come back as standard output.
async fn at_terminal(cluster: &Cluster, args: &str, typed: &str) -> Output {
    let line = r#"echo "$2" | script --quiet --return --command "'$0' $1" /dev/null"#;
    cluster.run("sh", &["-c", line, BINARY, args, typed]).await
}

/// Writes the `Ready` condition that the object's controller would.
async fn report(cluster: &Cluster, [kind, namespace, name]: [&str; 3], status: &str, reason: &str) {
    let ready = json!({ "type": "Ready", "status": status, "reason": reason, "message": "says its controller" });
    cluster.patch_status(kind, namespace, name, json!({ "conditions": [ready] })).await;
}

fn ca_pem() -> String {
    rcgen::generate_simple_self_signed(["ca.example.com".to_owned()]).unwrap().cert.pem()
}

fn ca_bundle() -> String {
    BASE64_STANDARD.encode(ca_pem())
}

/// All that a command said, which must have ended with this code.
#[track_caller]
fn exits(code: i32, output: Output) -> String {
    let said = output.stdout + &output.stderr;
    assert_eq!(output.status.code(), Some(code), "{said}");
    said
}

#[test]
fn every_command_has_an_example_in_its_help_and_is_completed_by_the_shell() {
    let desk = Desk::new();
    let (help, script) = (desk.run("--help").success(), desk.run("completion bash").success());
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let commands: Vec<_> = commands.filter(|command| *command != "help").collect();
    assert!(commands.contains(&"render"), "{help}");
    for command in commands {
        assert_mentions(
            &desk.run(&format!("{command} --help")).success(),
            &["Example", &format!("chandler {command}")],
        );
        assert_mentions(&script, &[&format!("chandler,{command})")]);
    }
    exits(2, desk.run("render --no-such-flag"));
}

#[test]
fn a_link_named_for_kubectl_calls_itself_a_plugin() {
    let desk = Desk::new();
    std::os::unix::fs::symlink(BINARY, desk.path("kubectl-chandler")).unwrap();
    let output = Command::new(desk.path("kubectl-chandler")).args(["render", "--help"]).env_clear().output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&output.stdout), &["Usage: kubectl chandler render"]);
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let desk = Desk::new();
    desk.write("bad.yaml", object("ManagedNamespace", "shop", json!({ "typo": 1 })).to_string());
    for (args, code) in [("completion zsh", 0), ("validate -f bad.yaml", 1), ("validate -f none", 2)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = desk.command(args).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(code), "{args}");
    }
}
