//! Runs `helm template`, with no environment, no configuration and no cluster, under limits.

use std::{io, path::Path, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
    sync::Semaphore,
    time::timeout,
};

use super::{Setback, chart::Chart};
use crate::{api::Name, clip::one_line, plan::Release, redact::Redactor};

const CPU_SECONDS: u64 = 15;
const LONGEST: Duration = Duration::from_secs(60);
const MEMORY_MIB: u64 = 384;
const MAX_OUTPUT_BYTES: u64 = 32 << 20;
const MAX_COMPLAINT_BYTES: u64 = 1 << 20;

pub async fn template(chart: &Chart, release: &Release, namespace: &Name) -> Result<Vec<u8>, Setback> {
    // With two at once, the container could run out of memory.
    static TURN: Semaphore = Semaphore::const_new(1);
    let _turn = TURN.acquire().await;
    let unwritable = |error| {
        Setback::unfetched(format!(
            "a chart needs a folder for temporary files ({error}): make /tmp writable, or set TMPDIR"
        ))
    };
    let folder = tempfile::Builder::new().prefix("chandler-").tempdir().map_err(unwritable)?;
    tokio::fs::write(folder.path().join("chart.tgz"), &chart.package.bytes).await.map_err(unwritable)?;
    let child = command(chart, release, namespace, folder.path()).spawn();
    let child = child.map_err(|error| {
        Setback::unfetched(format!("cannot run helm ({error}): install Helm 3.16 or later on the PATH"))
    })?;
    let over_limit = || {
        let limits =
            format!("{CPU_SECONDS} s of CPU, {MEMORY_MIB} MiB of memory or {} MiB of output", MAX_OUTPUT_BYTES >> 20);
        Setback::invalid(format!("the chart takes more than {limits}: check its values for what makes a template loop"))
            .particular()
    };
    let Ok(outcome) = timeout(LONGEST, finish(child, &release.values)).await else { return Err(over_limit()) };
    match outcome {
        Ok((Some(0), output, _)) => Ok(output),
        Ok((Some(1), _, complaint)) => {
            Err(Setback::invalid(format!("helm: {}", summary(&complaint, &release.values))).particular())
        }
        // It was killed, or Go's runtime gave up.
        Ok(_) => Err(over_limit()),
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(over_limit()),
        Err(error) => Err(Setback::unfetched(format!("cannot run helm ({error}): it is retried"))),
    }
}

fn command(chart: &Chart, release: &Release, namespace: &Name, folder: &Path) -> Command {
    let mut command = Command::new("helm");
    command.args(["template", "--include-crds", "--values=-", &format!("--namespace={namespace}")]);
    let capabilities = &release.capabilities;
    command.args((!capabilities.version.is_empty()).then(|| format!("--kube-version={}", capabilities.version)));
    let apis: Vec<_> = capabilities.apis.iter().map(Name::as_str).collect();
    command.args(apis.chunks(200).map(|apis| format!("--api-versions={}", apis.join(","))));
    command.args(chart.has_external_schema.then_some("--skip-schema-validation"));
    command.args(["--", &release.name, "./chart.tgz"]).current_dir(folder);
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("HOME", folder)
        .env("TMPDIR", folder);
    command.env("GOMEMLIMIT", format!("{}MiB", MEMORY_MIB / 2)).env("GOMAXPROCS", "2");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// Helm reads its values before it renders anything, so the limits are in force by then.
async fn finish(mut child: Child, values: &str) -> io::Result<(Option<i32>, Vec<u8>, Vec<u8>)> {
    limit(&child)?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async {
        if let Some(mut stdin) = stdin {
            // If it ends without reading them, its own words say why.
            let _ = stdin.write_all(values.as_bytes()).await;
        }
        Ok(())
    };
    let ((), output, complaint) =
        tokio::try_join!(feed, read(stdout, MAX_OUTPUT_BYTES), read(stderr, MAX_COMPLAINT_BYTES))?;
    Ok((child.wait().await?.code(), output, complaint))
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(most + 1).read_to_end(&mut bytes).await?;
    }
    if bytes.len() as u64 > most { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
}

#[cfg(target_os = "linux")]
fn limit(child: &Child) -> io::Result<()> {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setpriority_process};
    let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) else { return Ok(()) };
    for (resource, most) in [(Resource::Cpu, CPU_SECONDS), (Resource::Data, MEMORY_MIB << 20), (Resource::Core, 0)] {
        let most = Some(getrlimit(resource).maximum.map_or(most, |own| own.min(most)));
        prlimit(Some(pid), resource, Rlimit { current: most, maximum: most })?;
    }
    // This fails only if it is nicer already.
    let _ = setpriority_process(Some(pid), 10);
    Ok(())
}

/// The operator runs on Linux. Elsewhere a command's Helm is limited only in time and output.
#[cfg(not(target_os = "linux"))]
fn limit(_: &Child) -> io::Result<()> {
    Ok(())
}

/// From the error on, without the warnings before it. With no render it is not known which values are meant for a
/// Secret, so none is quoted.
fn summary(complaint: &[u8], values: &str) -> String {
    let text = String::from_utf8_lossy(complaint);
    let error = text.split_once("Error: ").map_or(&*text, |(_, error)| error);
    let mut redactor = Redactor::default();
    redactor.learn_all(&serde_json::from_str(values).unwrap_or_default());
    one_line(&redactor.message(error.split("Use --debug").next().unwrap_or_default()), 700)
}
