//! Child processes and temporary files that cannot outlive this process.
//!
//! Destructors do not run for statics or after SIGKILL, so the guarantee comes from outside. Every child joins one
//! process group and every file lives under one directory. A janitor shell blocks on a pipe whose other end only
//! this process holds; when the kernel closes that end, the janitor kills the group and removes the directory.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::LazyLock,
};

use tempfile::TempDir;

const SWEEP: &str = r#"
trap '' HUP INT TERM
read -r _
kill -s KILL -- "-$1"
for _ in 1 2 3; do rm -rf "$2"; sleep 0.2; done
"#;

struct Janitor {
    root: PathBuf,
    group: i32,
    _shells: [Child; 2],
}

static JANITOR: LazyLock<Janitor> = LazyLock::new(|| {
    let shell = |script: &str, args: &[&std::ffi::OsStr]| {
        Command::new("sh")
            .args(["-c", script, "testbed-janitor"])
            .args(args)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("start sh")
    };
    // The group needs a leader that lives as long as we do, and the sweeper must stay outside it.
    let leader = shell("read -r _", &[]);
    let group = i32::try_from(leader.id()).expect("a process id fits i32");
    let root = TempDir::with_prefix("chandler-testbed-").expect("create a temporary directory").keep();
    let sweeper = shell(SWEEP, &[group.to_string().as_ref(), root.as_ref()]);
    Janitor { root, group, _shells: [leader, sweeper] }
});

/// A directory that is removed on drop or, failing that, when this process ends.
pub fn scratch_dir(name: &str) -> TempDir {
    TempDir::with_prefix_in(format!("{name}-"), &JANITOR.root).expect("create a temporary directory")
}

/// A command that dies with this process and sees next to none of the user's environment: no kubeconfig, no proxy, no
/// cloud identity, and no way to a cloud.
pub(crate) fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(["PATH", "GOGC", "GOMAXPROCS"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .envs(crate::no_clouds())
        .env("HOME", &JANITOR.root)
        .env("TMPDIR", &JANITOR.root)
        .stdin(Stdio::null())
        .process_group(JANITOR.group);
    command
}

pub(crate) fn write(path: PathBuf, content: &str) -> PathBuf {
    fs::write(&path, content).unwrap_or_else(|error| panic!("write {}: {error}", path.display()));
    path
}

/// What a finished program said.
#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub(crate) async fn of(command: Command) -> Self {
        let mut command = tokio::process::Command::from(command);
        let output = command.kill_on_drop(true).output().await;
        let output = output.unwrap_or_else(|error| panic!("run {:?}: {error}", command.as_std().get_program()));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// The standard output of a program that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status.success(), "{}\n{}{}", self.status, self.stdout, self.stderr);
        self.stdout
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Signal {
    Terminate,
    Stop,
    Continue,
}

/// A long-running child whose output is appended to a file. Killed on drop.
pub(crate) struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn spawn(command: &mut Command, log: PathBuf) -> Self {
        let open = || File::options().create(true).append(true).open(&log).expect("open a log file");
        let child = command.stdout(open()).stderr(open()).spawn();
        let child = child.unwrap_or_else(|error| panic!("start {:?}: {error}", command.get_program()));
        Self { child, log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("poll a child process")
    }

    pub fn assert_running(&mut self) {
        if let Some(status) = self.exit_status() {
            panic!("the process behind {} ended ({status}):\n{}", self.log.display(), self.log_tail(30));
        }
    }

    pub fn signal(&mut self, signal: Signal) {
        // Once reaped, the id may belong to someone else.
        self.assert_running();
        let name = match signal {
            Signal::Terminate => "TERM",
            Signal::Stop => "STOP",
            Signal::Continue => "CONT",
        };
        let status = Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.id())]).status();
        assert!(status.is_ok_and(|status| status.success()), "could not send SIG{name} to {}", self.id());
    }

    pub fn kill(&mut self) {
        // Both fail only when the child is already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn log_tail(&self, count: usize) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(count)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
