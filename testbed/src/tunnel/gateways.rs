//! The real nginx as an Ingress, and the real Tinyproxy as a site's way out.

use std::{net::SocketAddr, process::Command};

use tempfile::TempDir;
use tokio::net::TcpStream;

use crate::{
    eventually,
    pki::Pki,
    port::Port,
    process::{self, Process, scratch_dir},
    tools::Tool,
};

/// It is killed on drop.
pub struct Gateway {
    process: Process,
    port: Port,
    _dir: TempDir,
}

impl Gateway {
    /// Ends TLS under a CA that nobody knows, and passes WebSockets below `/tunnel` to these servers in plain HTTP. Below
    /// `/plain` it passes only requests.
    pub async fn ingress(servers: &[SocketAddr]) -> Self {
        let (dir, port) = (scratch_dir("nginx"), Port::reserve());
        let identity = Pki::generate("ingress").expect("make a certificate").server;
        process::write(dir.path().join("tls.pem"), &format!("{}{}", identity.certificate, identity.key));
        let servers: String = servers.iter().map(|server| format!("server {server} max_fails=0;")).collect();
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};"));
        let config = format!(
            "daemon off; master_process off; pid pid; error_log stderr; events {{}}
            http {{
                access_log off; {}
                upstream operator {{ {servers} }}
                server {{
                    listen {} ssl; ssl_certificate tls.pem; ssl_certificate_key tls.pem;
                    location /plain {{ proxy_pass http://operator; }}
                    location /tunnel {{
                        proxy_pass http://operator; proxy_http_version 1.1;
                        proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
                    }}
                }}
            }}",
            folders.join(" "),
            port.address
        );
        let mut nginx = process::command(&Tool::Nginx.path().await);
        nginx.args(["-e", "stderr", "-p"]).arg(dir.path());
        nginx.arg("-c").arg(process::write(dir.path().join("nginx.conf"), &config));
        Self::start(nginx, port, dir).await
    }

    /// Lets the user `site` with the password `secret` connect to this port alone.
    pub async fn forward_proxy(to: u16) -> Self {
        let (dir, port) = (scratch_dir("tinyproxy"), Port::reserve());
        let own = port.address.port();
        let config = format!("Listen 127.0.0.1\nPort {own}\nBasicAuth site secret\nConnectPort {to}\nTimeout 600\n");
        let mut tinyproxy = process::command(&Tool::Tinyproxy.path().await);
        tinyproxy.args(["-d", "-c"]).arg(process::write(dir.path().join("tinyproxy.conf"), &config));
        Self::start(tinyproxy, port, dir).await
    }

    async fn start(mut command: Command, port: Port, dir: TempDir) -> Self {
        let mut process = Process::spawn(&mut command, dir.path().join("log"));
        eventually("the gateway listens", async || {
            process.assert_running();
            TcpStream::connect(port.address).await
        })
        .await;
        Self { process, port, _dir: dir }
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address
    }

    pub fn logs(&self) -> String {
        self.process.log()
    }
}
